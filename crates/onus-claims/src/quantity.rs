//! A number with the comparison that it is given under.

use std::cmp::Ordering;
use std::fmt;

use crate::text::Token;

/// The value is kept as decimal digits, so that nothing is rounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Quantity(pub(crate) Bound, pub(crate) String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Exactly,
    Above,
    AtLeast,
    Below,
    AtMost,
    About,
}

const BOUNDS: [(&[&str], Bound); 24] = [
    (&["no", "more", "than"], Bound::AtMost),
    (&["not", "more", "than"], Bound::AtMost),
    (&["no", "less", "than"], Bound::AtLeast),
    (&["no", "fewer", "than"], Bound::AtLeast),
    (&["more", "than"], Bound::Above),
    (&["greater", "than"], Bound::Above),
    (&["higher", "than"], Bound::Above),
    (&["lower", "than"], Bound::Below),
    (&["over"], Bound::Above),
    (&["above"], Bound::Above),
    (&["less", "than"], Bound::Below),
    (&["fewer", "than"], Bound::Below),
    (&["under"], Bound::Below),
    (&["below"], Bound::Below),
    (&["at", "least"], Bound::AtLeast),
    (&["at", "most"], Bound::AtMost),
    (&["up", "to"], Bound::AtMost),
    (&["about"], Bound::About),
    (&["around"], Bound::About),
    (&["approximately"], Bound::About),
    (&["approx"], Bound::About),
    (&["roughly"], Bound::About),
    (&["exactly"], Bound::Exactly),
    (&[], Bound::Exactly),
];

impl Quantity {
    /// The quantity that `tokens` start with, and the tokens after it.
    pub(crate) fn read(tokens: &[Token]) -> Option<(Self, &[Token])> {
        BOUNDS.iter().find_map(|(words, bound)| {
            let (opening, rest) = tokens.split_at_checked(words.len())?;
            let (number, rest) = rest.split_first().filter(|(number, _)| number.is_number())?;
            let value = match number.text.contains('.') {
                true => number.text.trim_end_matches('0').trim_end_matches('.'),
                false => &number.text,
            };
            let opens = opening.iter().zip(*words).all(|(token, word)| token.text == *word);
            opens.then(|| (Self(*bound, value.to_owned()), rest))
        })
    }

    /// Whether `claimed` follows. A stated limit gives no looser one: "up to 10" is not "up to 20".
    pub(crate) fn entails(&self, claimed: &Self) -> bool {
        match (self.0, claimed.0) {
            _ if self == claimed => true,
            (Bound::Exactly, Bound::About | Bound::AtMost) => self.1 == claimed.1,
            (Bound::Exactly, _) | (Bound::Above | Bound::AtLeast, Bound::Above | Bound::AtLeast) => {
                claimed.admits(self) == Some(true)
            }
            _ => false,
        }
    }

    /// Like [`entails`](Self::entails), as loosely as prose is: "about 400" is "400", and is "over 300".
    pub(crate) fn suggests(&self, claimed: &Self) -> bool {
        let is_bounded_alike = matches!(
            (self.0, claimed.0),
            (Bound::About, Bound::Above | Bound::AtLeast | Bound::Below)
                | (Bound::Below | Bound::AtMost, Bound::Below)
        );
        self.entails(claimed) || self.1 == claimed.1 || is_bounded_alike && claimed.admits(self) == Some(true)
    }

    /// Whether the two cannot both be the same amount.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        match (self.0, other.0) {
            (_, Bound::Exactly) => self.admits(other) == Some(false),
            (Bound::Exactly, _) => other.admits(self) == Some(false),
            _ => false,
        }
    }

    fn admits(&self, exact: &Self) -> Option<bool> {
        let order = compare(&exact.1, &self.1);
        match self.0 {
            Bound::Exactly => Some(order.is_eq()),
            Bound::Above => Some(order.is_gt()),
            Bound::AtLeast => Some(order.is_ge()),
            Bound::Below => Some(order.is_lt()),
            Bound::AtMost => Some(order.is_le()),
            Bound::About => None,
        }
    }
}

fn compare(left: &str, right: &str) -> Ordering {
    fn magnitude(digits: &str) -> (usize, &str, &str) {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        (whole.len(), whole, fraction)
    }
    match (left.strip_prefix('-'), right.strip_prefix('-')) {
        (Some(left), Some(right)) => magnitude(right).cmp(&magnitude(left)),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => magnitude(left).cmp(&magnitude(right)),
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = match self.0 {
            Bound::Exactly => "",
            Bound::Above => "more than ",
            Bound::AtLeast => "at least ",
            Bound::Below => "less than ",
            Bound::AtMost => "at most ",
            Bound::About => "about ",
        };
        write!(formatter, "{bound}{}", self.1)
    }
}
