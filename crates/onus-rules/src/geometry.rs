//! Geometry on a map whose east edge joins its west. Edges and legs are straight on it, and go the short way round.
//!
//! Every test is a comparison or an exact orientation. Only a longitude that is carried past 180° is rounded.

use std::cmp::Ordering;

use onus_json::{Fault, Node};
use robust::{Coord, orient2d};

use crate::{Version, reading::non_empty};

/// The orientation test is exact only while its products cannot underflow.
const SMALLEST_COORDINATE: f64 = 1e-100;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    lat: f64,
    lon: f64,
}

/// A closed ring. Its boundary counts as inside.
#[derive(Clone, Debug)]
pub(crate) struct Polygon {
    edges: Vec<Segment>,
    /// How many turns round the world it is also looked for at.
    reach: i32,
}

/// Points in order, each with the turn that carries it to the side of the one before.
pub(crate) struct Path(Vec<(Point, i32)>);

#[derive(Clone, Copy, Debug)]
struct Segment(Point, Point);

impl Point {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let within =
            |value: f64, limit: f64| value == 0.0 || (SMALLEST_COORDINATE..=limit).contains(&value.abs());
        match *node.list(Node::number)? {
            [lat, lon] if within(lat, 90.0) && within(lon, 180.0) => Ok(Self { lat, lon }),
            [_, _] => Err(node.fault("a coordinate is out of range")),
            _ => Err(node.fault("a point is [latitude, longitude]")),
        }
    }

    fn turned(self, turns: i32) -> Self {
        Self { lon: self.lon + 360.0 * f64::from(turns), ..self }
    }

    /// The turn that brings `next` nearest, unless it is as far one way round as the other.
    fn turn_to(self, next: Self) -> Option<i32> {
        let east = next.lon - self.lon;
        (east.abs() != 180.0).then(|| i32::from(east < -180.0) - i32::from(east > 180.0))
    }
}

impl Path {
    pub(crate) fn read(node: &Node<'_>, version: Version) -> Result<Self, Fault> {
        let points = non_empty(node, Point::read)?;
        let before = points.first().into_iter().chain(&points);
        let turned = |(before, &point): (&Point, &Point)| match version {
            Version::First => Some((point, 0)),
            Version::Second => Some((point, before.turn_to(point)?)),
        };
        let path = before.zip(&points).map(turned).collect::<Option<_>>();
        path.map(Self)
            .ok_or_else(|| node.fault("a leg spans 180 degrees of longitude; add a point between its ends"))
    }
}

impl Polygon {
    pub(crate) fn read(node: &Node<'_>, version: Version) -> Result<Self, Fault> {
        let corners = node.list(Point::read)?;
        if corners.len() < 3 {
            return Err(node.fault("a polygon has at least three points"));
        }
        let (corners, reach) = match version {
            Version::First => (corners, 0),
            Version::Second => (unrolled(&corners).map_err(|cause| node.fault(cause))?, 2),
        };
        let edges = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| Segment(from, to));
        Ok(Self { edges: edges.collect(), reach })
    }

    /// Why the short way round does not say which shape is meant, if it does not.
    pub(crate) fn ambiguity(node: &Node<'_>) -> Option<Fault> {
        unrolled(&node.list(Point::read).ok()?).err().map(|cause| node.fault(cause))
    }

    /// By the even-odd rule. A pole is one point, whatever its longitude.
    pub(crate) fn covers(&self, point: Point) -> bool {
        let covers = |point: Point| {
            self.edges.iter().any(|edge| edge.contains(point))
                || self.edges.iter().filter(|edge| edge.crosses_east_of(point)).count() % 2 == 1
        };
        let is_pole = self.reach > 0 && point.lat.abs() == 90.0;
        is_pole && self.edges.iter().any(|edge| edge.0.lat == point.lat)
            || (-self.reach..=self.reach).any(|turns| covers(point.turned(turns)))
    }

    pub(crate) fn touches_path(&self, Path(path): &Path) -> bool {
        let meets = |leg: Segment| self.edges.iter().any(|&edge| leg.meets(edge));
        let mut legs = path.iter().zip(path.iter().skip(1));
        // A leg that never meets the boundary lies wholly on the side where it starts.
        path.iter().any(|&(point, _)| self.covers(point))
            || legs.any(|(&(from, _), &(to, turn))| {
                (-self.reach..=self.reach)
                    .any(|turns| meets(Segment(from.turned(turns), to.turned(turns + turn))))
            })
    }
}

/// The corners, each carried to the side of the one before.
fn unrolled(corners: &[Point]) -> Result<Vec<Point>, &'static str> {
    let (mut turns, mut unrolled) = (0, Vec::new());
    for (corner, next) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        unrolled.push(corner.turned(turns));
        let turn = corner.turn_to(*next).filter(|_| (next.lon - corner.lon).abs() != 360.0);
        turns += turn.ok_or("an edge spans 180 or 360 degrees of longitude; add corners along it")?;
    }
    let longitudes = || unrolled.iter().map(|corner| corner.lon);
    match turns == 0 && longitudes().fold(f64::MIN, f64::max) - longitudes().fold(f64::MAX, f64::min) <= 360.0
    {
        true => Ok(unrolled),
        false => {
            Err("the polygon goes right round the world, so either side could be its inside; split it in two")
        }
    }
}

impl Segment {
    /// `Greater` when `point` is to the left, looking along the segment.
    fn side(self, point: Point) -> Ordering {
        let coord = |point: Point| Coord { x: point.lon, y: point.lat };
        orient2d(coord(self.0), coord(self.1), coord(point)).partial_cmp(&0.0).unwrap_or(Ordering::Equal)
    }

    fn contains(self, point: Point) -> bool {
        let between = |a: f64, b: f64, value: f64| a.min(b) <= value && value <= a.max(b);
        between(self.0.lat, self.1.lat, point.lat)
            && between(self.0.lon, self.1.lon, point.lon)
            && self.side(point).is_eq()
    }

    fn crosses_east_of(self, point: Point) -> bool {
        let ends_north = self.1.lat > point.lat;
        (self.0.lat > point.lat) != ends_north && self.side(point).is_gt() == ends_north
    }

    fn meets(self, other: Self) -> bool {
        let separates = |line: Self, ends: Self| line.side(ends.0) != line.side(ends.1);
        let holds_an_end = |line: Self, ends: Self| line.contains(ends.0) || line.contains(ends.1);
        separates(self, other) && separates(other, self)
            || holds_an_end(self, other)
            || holds_an_end(other, self)
    }
}
