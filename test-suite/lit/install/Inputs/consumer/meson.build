project('consumer', 'c', default_options: ['buildtype=release', 'werror=true'])

release = meson.get_compiler('c').version().split('.')[0]
executable('each_file', 'main.c', 'shade.c', dependencies: dependency('kpn-' + release))
executable('whole', 'main.c', 'shade.c', dependencies: dependency('kpn-lto-' + release))
