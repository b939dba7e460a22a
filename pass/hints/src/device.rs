//! What a `device` hint lists.

use std::fmt;
use std::num::NonZeroU32;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device {
    pub name: String,
    pub registers: Vec<Bytes>,
    pub buffers: Vec<Bytes>,
    pub calls: Vec<String>,
    pub core: Option<u32>,
    /// The iterations whose data it can hold, so that they may be taken at one time.
    pub batch: Option<NonZeroU32>,
}

/// Of a variable, or else of the address space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes {
    pub variable: Option<String>,
    pub start: u64,
    /// `None` for the whole variable.
    pub count: Option<u64>,
}

impl Bytes {
    /// `rx`, `app:#1`, `dma+8[4]` or `0x40001000[4]`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let tight: String = text.split_whitespace().collect();
        let number = |text: &str| match text.to_ascii_lowercase().strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        let name = |text: &str| {
            let is_name = text.starts_with(|it: char| it.is_alphabetic() || it == '_')
                && text.chars().all(|it| it.is_alphanumeric() || "_:#".contains(it));
            is_name.then(|| text.to_owned())
        };
        let part = || {
            let (place, count) = tight.strip_suffix(']')?.split_once('[')?;
            let (variable, start) = match place.split_once('+') {
                Some((variable, start)) => (Some(name(variable)?), number(start)?),
                None => number(place).map(|it| (None, it)).or(Some((name(place), 0)))?,
            };
            (variable.is_some() || number(place).is_some()).then_some(())?;
            Some(Self { variable, start, count: Some(number(count).filter(|&it| it > 0)?) })
        };
        let whole = name(&tight).map(|it| Self { variable: Some(it), start: 0, count: None });
        whole.or_else(part).ok_or_else(|| {
            format!("'{text}' is neither a variable nor bytes, as in 0x40001000[4] or dma+8[4]")
        })
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.variable, self.count) {
            (Some(name), None) => write!(out, "{name}"),
            (Some(name), Some(count)) => write!(out, "{name}+{}[{count}]", self.start),
            (None, count) => write!(out, "{:#x}[{}]", self.start, count.unwrap_or(1)),
        }
    }
}

impl Device {
    /// As `KPN_DEVICE` has it: `adc;ADC_DR, 0x40001000[4], adc_read(), core = 0, batch = 4`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, list) = text.rsplit_once(';').unwrap_or((text, ""));
        let mut device = Self { name: name.trim().into(), ..Self::default() };
        for item in list.split(',').map(|it| it.split_whitespace().collect::<String>()) {
            let mistake = |_| format!("'{item}' does not end in a number that it can have");
            match item.split_once('=') {
                Some(("core", core)) => device.core = Some(core.parse().map_err(mistake)?),
                Some(("batch", batch)) => device.batch = Some(batch.parse().map_err(mistake)?),
                _ if let Some(call) = item.strip_suffix("()") => device.calls.push(call.into()),
                _ if item.is_empty() => {}
                _ => device.registers.push(Bytes::parse(&item)?),
            }
        }
        Ok(device)
    }

    pub fn bytes(&self) -> impl Iterator<Item = &Bytes> {
        self.registers.iter().chain(&self.buffers)
    }

    /// Hints with one name describe one device.
    pub fn merge(&mut self, other: Self) {
        self.registers.extend(other.registers);
        self.buffers.extend(other.buffers);
        self.calls.extend(other.calls);
        self.core = self.core.or(other.core);
        self.batch = self.batch.into_iter().chain(other.batch).min();
    }
}

/// What [`Device::parse`] reads.
impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let items = (self.bytes().map(Bytes::to_string))
            .chain(self.calls.iter().map(|call| format!("{call}()")))
            .chain(self.core.map(|core| format!("core={core}")))
            .chain(self.batch.map(|batch| format!("batch={batch}")));
        write!(out, "{};{}", self.name, items.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_and_case_do_not_matter() {
        let device = Device::parse("adc; DR , 0X400010Ab [4], dma + 8[0x10], get (), core = 1,");
        assert_eq!(device.unwrap().to_string(), "adc;DR,0x400010ab[4],dma+8[16],get(),core=1");
    }

    #[test]
    fn mistakes_are_named() {
        for item in ["0x4000", "a[0]", "a->b", "9z[4]", "batch=0", "core=x"] {
            assert!(Device::parse(&format!("adc;{item}")).unwrap_err().contains(item), "{item}");
        }
    }
}
