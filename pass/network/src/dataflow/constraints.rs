//! The constraints of one of isl's basic sets, as polynomials.

use super::Isl;
use super::text::{parameter, parameter_names};
use crate::Poly;
use isl_rs::{BasicSet, DimType, Val};

/// `factors` times the dimensions, plus `rest`, is 0 or at least 0.
pub(super) struct Constraint {
    pub factors: Vec<i128>,
    pub rest: Poly,
    pub is_equality: bool,
}

pub(super) fn number(value: Isl<Val>) -> Isl<i128> {
    Ok(value?.get_d()? as i128)
}

/// `None` if the set has strides or remainders.
pub(super) fn constraints(piece: BasicSet) -> Isl<Option<Vec<Constraint>>> {
    if piece.dim(DimType::Div)? > 0 {
        return Ok(None);
    }
    let (all, dimensions) = (piece.get_constraint_list()?, piece.dim(DimType::Out)?);
    let names = parameter_names(&piece.to_set()?)?;
    let read = |at| {
        let constraint = all.get_at(at)?;
        let mut rest = Poly::from(number(constraint.get_constant_val())?);
        for (at, name) in (0..).zip(&names) {
            rest = rest
                + parameter(name) * number(constraint.get_coefficient_val(DimType::Param, at))?;
        }
        let factors =
            (0..dimensions).map(|at| number(constraint.get_coefficient_val(DimType::Out, at)));
        Ok(Constraint {
            factors: factors.collect::<Isl<_>>()?,
            rest,
            is_equality: constraint.is_equality()?,
        })
    };
    (0..all.size()?).map(read).collect::<Isl<_>>().map(Some)
}
