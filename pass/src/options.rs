//! The compile options, from `-kpn-options` and `KPN_OPTIONS`. Clang 19 takes the first only with
//! `-fplugin`.

use kpn_network::Profit;

#[derive(Default)]
pub struct Options(kpn_options::Options);

impl Options {
    pub fn from_environment() -> Result<Self, String> {
        let variable = std::env::var_os("KPN_OPTIONS").unwrap_or_default();
        let text = variable.to_string_lossy().into_owned() + &crate::llvm::command_line_options();
        let options = kpn_options::Options::read(&text)?;
        crate::paths::set_root(options.root.as_deref());
        Ok(Self(options))
    }

    pub fn profit(&self) -> Profit {
        if self.force { Profit::Ignored } else { Profit::Required }
    }
}

impl std::ops::Deref for Options {
    type Target = kpn_options::Options;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
