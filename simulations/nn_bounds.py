"""The 1NN error against shots, beside the Bayes error, the Cover–Hart bounds and the Chernoff exponent."""

from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from geomfsl import theory
from geomfsl.errors import InputError
from geomfsl.plots.decay import draw_decay
from geomfsl.plots.errors import draw_limits, draw_measured, draw_predicted
from geomfsl.plots.style import new_figure, style
from geomfsl.shell.console import print_table, run
from simulations import command
from simulations.command import Record, Result, percent, select
from simulations.decay import measure_decay, print_decays, with_slope
from simulations.episodes import check_size, episode_errors, summary
from simulations.populations import Population, spaced_means
from simulations.sweep import sweep

TRANSFORMS = ("un", "l2n", "cl2n")
_BEYOND_SAMPLING = (10**3, 10**4, 10**5, 10**6)


@dataclass(frozen=True)
class Settings:
    classes: command.Classes = 2
    dimensions: command.Dimensions = (2, 64)
    separation: command.Separation = 3.0
    sparsity: command.Sparsity = None
    offset: command.Offset = 2.0
    shots: command.Shots = (1, 2, 5, 10, 30, 100, 300)
    trials: command.Trials = 600
    seed: command.Seed = 0


def simulate(settings: Settings) -> Result:
    """Records of kind "measured", "exact", "limits" and "decay", for each dimension."""
    if not 1 <= len(settings.dimensions) <= 12:
        raise InputError(f"Give from 1 to 12 dimensions, not {len(settings.dimensions)}.")
    shots, methods = sorted(set(settings.shots)), [f"{transform}+1nn" for transform in TRANSFORMS]
    points: dict[tuple, partial] = {}
    for dimension in settings.dimensions:
        means = spaced_means(settings.classes, dimension, settings.separation, settings.sparsity, settings.offset)
        check_size(settings.classes, dimension, shots, settings.trials)
        model = theory.GaussianClasses(means)
        measure = partial(episode_errors, Population(model), methods, trials=settings.trials, base=means)
        points |= {("measured", dimension, count): partial(measure, shots=count) for count in shots}
        for count in sorted({*shots, *_BEYOND_SAMPLING}):
            points["exact", dimension, count] = partial(_exact, model, count)
        points |= {("limits", dimension, name): partial(_limits, model, name) for name in TRANSFORMS}
        points["decay", dimension, "un"] = partial(measure_decay, model, "un", tolerance=0.03)

    records = []
    outcomes = sweep(list(points.values()), settings.seed, "Drawing episodes")
    for (kind, dimension, count), outcome in zip(points, outcomes, strict=True):
        place = {"kind": kind, "dimension": dimension}
        if kind == "measured":
            for transform, method, errors in zip(TRANSFORMS, methods, outcome, strict=True):
                records.append(place | {"transform": transform} | summary(errors, method, settings.classes, count))
        else:
            records.append(place | (with_slope(outcome) if kind == "decay" else outcome))
    return command.as_result("nn_bounds", settings, records)


def _exact(model: theory.GaussianClasses, shots: int, seed: int) -> Record:
    error = theory.nn_error(model, shots, seed=seed)
    return {"transform": "un", "shots": shots, "error": error.value, "uncertainty": error.uncertainty}


def _limits(model: theory.GaussianClasses, transform: str, seed: int) -> Record:
    """Each transform has its own limits, since a scaling to unit length can raise the Bayes error."""
    bayes = theory.bayes_error(model, transform, tolerance=5e-4, seed=seed)
    limit = theory.asymptotic_nn_error(model, transform, tolerance=5e-4, seed=seed)
    return {
        "transform": transform,
        "bayes_error": bayes.value,
        "asymptotic_nn_error": limit.value,
        "uncertainty": max(bayes.uncertainty, limit.uncertainty),
        "cover_hart": theory.cover_hart_bounds(min(bayes.value, 1 - 1 / model.classes), model.classes),
        "chernoff_exponent": theory.chernoff(model, transform, tolerance=5e-4, seed=seed).exponent,
    }


@style()
def figure(result: Result) -> Figure:
    """A row for each dimension: a panel for each transform, then the decay."""
    decays, columns = select(result, kind="decay"), len(TRANSFORMS) + 1
    picture, panels = new_figure(len(decays), columns, panel_size=(3.3, 2.9))
    for row, decay in enumerate(decays):
        *error_panels, last = panels[row * columns : (row + 1) * columns]
        exact = select(result, kind="exact", dimension=decay["dimension"])
        for position, (axes, transform) in enumerate(zip(error_panels, TRANSFORMS, strict=True)):
            where = {"dimension": decay["dimension"], "transform": transform}
            draw_limits(axes, *select(result, kind="limits", **where))
            draw_predicted(axes, exact, "shots", "error", 0, "UN, exact")
            draw_measured(axes, select(result, kind="measured", **where), "shots", "sampled, 95 %", position)
            axes.set(title=f"1NN, {transform.upper()}, d = {decay['dimension']}", xlabel="shots", xscale="log")
        top = max(axes.get_ylim()[1] for axes in error_panels)
        for axes in error_panels:
            axes.set_ylim(0, top)
        draw_decay(last, decay, f"sampled, slope {decay['slope']:.4f}", 0, f"Chernoff, C = {decay['exponent']:.4f}")
        last.set_title(f"Known classes, UN, d = {decay['dimension']}")
        last.legend()
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return picture


def print_tables(result: Result) -> None:
    decays = select(result, kind="decay")
    for dimension in (decay["dimension"] for decay in decays):
        rows = []
        for exact in select(result, kind="exact", dimension=dimension):
            measured = select(result, kind="measured", dimension=dimension, shots=exact["shots"])
            cells = [command.with_interval(record) for record in measured] or [""] * len(TRANSFORMS)
            rows.append([f"{exact['shots']:,}", percent(exact["error"]), *cells])
        limits = select(result, kind="limits", dimension=dimension)
        rows += [
            ["unlimited", "", *(percent(each["asymptotic_nn_error"]) for each in limits)],
            ["Cover–Hart ceiling", "", *(percent(each["cover_hart"][1]) for each in limits)],
            ["Bayes error (floor)", "", *(percent(each["bayes_error"]) for each in limits)],
            ["Chernoff C, nats", "", *(f"{each['chernoff_exponent']:.3f}" for each in limits)],
        ]
        title = f"1NN error in per cent (95 % interval): {result['settings']['classes']} classes, d = {dimension}"
        print_table(title, ["shots", "UN exact", *map(str.upper, TRANSFORMS)], rows)
    print_decays("UN, d", [decay["dimension"] for decay in decays], decays)


app = command.simulator_app(__doc__, Settings, simulate, figure, print_tables)

if __name__ == "__main__":
    run(app)
