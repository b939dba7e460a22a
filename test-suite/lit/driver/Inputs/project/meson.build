project('shade', 'c')
executable('program', 'main.c', link_with: static_library('shade', 'shade.c'))
