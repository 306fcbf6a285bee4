//! Which loss a CP model minimises: squares or the Poisson loss.

use crate::call::Call;
use crate::param::{Param, Type};
use crate::schema::Schema;

pub(super) const POISSON: &str = "poisson";
pub(super) const LOSS: Param = Param::new(
    "loss",
    "loss",
    Type::Choice(&[("squares", ()), (POISSON, ())]),
)
.default("squares")
.help(
    "The loss that is minimised. The Poisson loss suits counts of events, and gives non-negative \
     factors. By default its fit stops after 1000 steps, or once a step raises the log-likelihood \
     by less than 1e-5 per event.",
);

pub(super) fn asks_for_poisson(call: &Call) -> bool {
    call.params[LOSS.name] == POISSON
}

pub(super) fn is_poisson_model(schema: &Schema) -> bool {
    let loss = schema.params.get(LOSS.name);
    loss.is_some_and(|loss| loss == POISSON)
}
