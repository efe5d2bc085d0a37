import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from corrsurv_tf.methods.partial_likelihood import PartialLikelihood


@st.composite
def patients(draw):
    row = st.tuples(st.integers(0, 4), st.booleans(), st.floats(-3, 3))
    return tuple(map(np.array, zip(*draw(st.lists(row, min_size=1, max_size=10)), strict=True)))


@pytest.mark.parametrize(("event", "product"), [([1, 1, 1], 18), ([1, 0, 1], 6), ([0, 0, 0], 1)])
def test_losses_worked_on_paper(event, product):
    likelihood = PartialLikelihood(np.array([1, 1, 2]), np.array(event))
    assert likelihood.loss(np.log([1, 2, 3])) == pytest.approx(np.log(product))


@given(patients())
def test_loss_is_the_formula(drawn):
    time, event, risk = drawn
    terms = [special.logsumexp(risk[time >= time[i]]) - risk[i] for i in np.flatnonzero(event)]
    assert PartialLikelihood(time, event).loss(risk) == pytest.approx(sum(terms), abs=1e-9)


@given(patients())
def test_derivatives_match_finite_differences(drawn):
    time, event, risk = drawn
    likelihood = PartialLikelihood(time, event)
    gradient = likelihood.loss_and_gradient(risk)[1]
    hessian = optimize.approx_fprime(risk, lambda at: likelihood.loss_and_gradient(at)[1])
    x = np.column_stack([risk, time])
    np.testing.assert_allclose(gradient, optimize.approx_fprime(risk, likelihood.loss), atol=1e-5)
    np.testing.assert_allclose(likelihood.expected(risk), gradient + event, atol=1e-12)
    np.testing.assert_allclose(likelihood.information(risk, x), x.T @ np.atleast_2d(hessian) @ x, atol=1e-3)


def test_huge_risks_stay_finite():
    likelihood = PartialLikelihood(np.array([1, 2, 3, 4]), np.ones(4, bool))
    risk = np.array([-1000.0, 1000, -1000, -1000])
    loss, gradient = likelihood.loss_and_gradient(risk)
    assert loss == pytest.approx(2000 + np.log(2))
    np.testing.assert_allclose(gradient, [-1, 1, -0.5, 0.5], atol=1e-9)
    assert np.isfinite(likelihood.information(risk, np.eye(len(risk)))).all()
    assert np.isfinite(likelihood.information(risk, np.eye(4))).all()
