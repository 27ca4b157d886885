import matplotlib
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from pmeos_mpi.report.style import literal, log_axis, save, styled


@given(st.text(r"$\^{_x", min_size=1, max_size=12))
@example("$x^{$")
def test_a_name_is_drawn_as_it_is_written(name):
    label = Figure().text(0, 0, literal(name))
    assert label._preprocess_math(label.get_text()) == (name, False)


def test_a_long_name_keeps_both_ends_on_one_line():
    assert literal("GW\n" + "x" * 500 + "_17", 10) == "GW xx…x_17"


@pytest.mark.parametrize("limits", [(4.30, 4.34), (0.4, 5), (1e-3, 6), (0.9, 1e7)])
def test_a_logarithmic_axis_has_a_few_true_labels(limits):
    axes = Figure().add_subplot(xlim=limits)
    log_axis(axes, "x")
    labels = [float(label.get_text().replace(",", "")) for label in axes.get_xticklabels()]
    assert 2 <= len(labels) <= 6
    np.testing.assert_allclose(labels, axes.get_xticks(), rtol=1e-3)


def test_the_users_settings_neither_enter_nor_change(tmp_path):
    def saved(name):
        with styled():
            figure = Figure(figsize=(1, 1))
            figure.add_subplot(xticks=[], yticks=[], title=literal("重力波 a")).plot([0, 1])
            save(figure, tmp_path / name)
        return [(tmp_path / f"{name}.{suffix}").read_bytes() for suffix in ("png", "pdf")]

    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        png, pdf = saved("r1.6")
        assert matplotlib.rcParams["axes.facecolor"] == "red"
    assert png.startswith(b"\x89PNG") and pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    assert [png, pdf] == saved("plain")
