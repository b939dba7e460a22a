//! Reads the format strings of `printf` and `scanf`.

/// What a conversion does with its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Value,
    /// Takes a pointer, and does not follow it.
    Address,
    ReadsString,
    /// Stores at most this many bytes, if there is a limit.
    Stores(Option<u64>),
}

/// One conversion for each argument after the format. `None` for whatever has further effects:
/// `%n`, `%m`, numbered arguments, and conversions that a program may register itself.
pub fn of_printf(format: &str) -> Option<Vec<Conversion>> {
    let mut conversions = Vec::new();
    let mut text = format.chars();
    while text.any(|letter| letter == '%') {
        loop {
            match text.next()? {
                '%' => break,
                '*' => conversions.push(Conversion::Value),
                letter if "-+ #'.0123456789hlLjztq".contains(letter) => {}
                letter => {
                    "diouxXeEfFgGaAcps".contains(letter).then_some(())?;
                    conversions.push(match letter {
                        's' => Conversion::ReadsString,
                        'p' => Conversion::Address,
                        _ => Conversion::Value,
                    });
                    break;
                }
            }
        }
    }
    Some(conversions)
}

/// As [`of_printf`]. `long double` is refused, as its size does not follow from the word's.
pub fn of_scanf(format: &str, word_bytes: u64) -> Option<Vec<Conversion>> {
    let mut conversions = Vec::new();
    let mut text = format.chars().peekable();
    while text.any(|letter| letter == '%') {
        let assigns = text.next_if_eq(&'*').is_none();
        let modifiers: String =
            std::iter::from_fn(|| text.next_if(|letter| "0123456789hlLjzt".contains(*letter)))
                .collect();
        let bytes = match text.next()? {
            '%' => continue,
            'c' if modifiers.is_empty() => Some(1),
            'c' | 's' => None,
            '[' => {
                text.next_if_eq(&'^');
                text.next();
                text.find(|&letter| letter == ']')?;
                None
            }
            // Before C99, glibc's `%as` allocates a string.
            'a' if text.peek().is_some_and(|next| "sS[".contains(*next)) => return None,
            letter if "ndiouxXeEfFgGaA".contains(letter) => {
                Some(match modifiers.trim_start_matches(char::is_numeric) {
                    "hh" => 1,
                    "h" => 2,
                    "" => 4,
                    "L" => return None,
                    "ll" if !"ndiouxX".contains(letter) => return None,
                    "l" | "z" | "t" if "ndiouxX".contains(letter) => word_bytes,
                    _ => 8,
                })
            }
            _ => return None,
        };
        conversions.extend(assigns.then_some(Conversion::Stores(bytes)));
    }
    Some(conversions)
}

#[cfg(test)]
mod tests {
    use super::Conversion::*;
    use super::*;

    #[test]
    fn printf_formats() {
        assert_eq!(
            of_printf("100%% %-*.*s=%08llx\n"),
            Some(vec![Value, Value, ReadsString, Value])
        );
        for refused in ["%n", "%m", "%1$d", "%", "%Y"] {
            assert_eq!(of_printf(refused), None, "{refused}");
        }
    }

    #[test]
    fn scanf_formats() {
        assert_eq!(
            of_scanf("%*d %3hd %lf %[^]%] %c%%", 8),
            Some([Some(2), Some(8), None, Some(1)].map(Stores).to_vec())
        );
        assert_eq!(
            of_scanf("%ld %zu %lld %lf", 4),
            Some([4, 4, 8, 8].map(Some).map(Stores).into())
        );
        for refused in ["%ms", "%as", "%p", "%[a", "%Lf", "%llf"] {
            assert_eq!(of_scanf(refused, 8), None, "{refused}");
        }
    }
}
