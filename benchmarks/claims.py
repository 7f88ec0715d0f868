"""How often a scenario's verdict is wrong, and its intervals miss, on panels simulated from known models."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from designs import DESIGNS, slope
from timing import header, row

import irlcheck

PANELS = 200
ROWS = (1_000, 10_000)
MODELS = ("bus", "entry", "life cycle", "gridworld")
SEEDS = 3  # estimates whose transfer is compared, each from a panel of its own


@cache
def design_of(name):
    return DESIGNS[name]()


def reward_at(design, theta):
    return sum(theta[name] * feature for name, feature in design.features.items())


def outcomes(design, reward):
    """Welfare and the last action's share."""
    live = ~design.terminal
    policy = design.solve(reward)
    moves = np.einsum("sa,ast->st", policy, design.transitions) * live[:, None]
    visits = live * np.linalg.solve(np.eye(len(live)) - design.discount * moves.T, design.start)
    flows = (policy * (reward - np.log(policy))).sum(axis=1)
    return np.array([visits @ flows, visits @ policy[:, -1] / visits.sum()])


def one_panel(name, rows, estimated, seed):
    """The scenario halves the parameter that matters. With a shaping feature besides, it halves that one's."""
    design = design_of(name)
    panel = design.panel(rows, seed)

    def scenario(halved, **changes):
        halving = {"it": {"parameters": {halved: f"{halved} / 2"}, "claims": ["choices", "welfare"]}}
        spec = design.spec(panel, estimated, counterfactuals=halving, initial=design.start, **changes)
        return irlcheck.check(irlcheck.Model.from_arrays(**spec), ["counterfactual"])["counterfactual"]

    sound = scenario(design.matters)
    found = sound.details["scenarios"]["it"]
    halved = design.theta | {design.matters: design.theta[design.matters] / 2}
    truth = outcomes(design, reward_at(design, halved)) - outcomes(design, reward_at(design, design.theta))
    intervals = [found.get("welfare_change_interval"), [*found.get("share_change_interval", {0: None}).values()][-1]]
    covered = [bool(each and each[0] <= value <= each[1]) for each, value in zip(intervals, truth, strict=True)]
    twin = design.features[design.matters] + design.shaping
    unidentified = scenario("twin", features=design.features | {"twin": twin})
    return unidentified.status == "pass", sound.status == "fail", *covered


def pair_table(name, rows, seed):
    """With the true anchor."""
    design = design_of(name)
    return free_table(design, rows, seed, anchor=0, anchor_reward=reward_at(design, design.theta)[:, 0])


def state_table(side, rows, seed):
    return free_table(slope(side), rows, seed, state_only="all")


def free_table(design, rows, seed, **restriction):
    """Whether the scenario passes, and whether the panel's interval then holds the true change in welfare."""
    truth = reward_at(design, design.theta)
    later = replace(design, transitions=slower(design))
    spec = design.spec(design.panel(rows, seed), initial=design.start, recovered={"reward": truth}, **restriction)
    del spec["features"]
    model = irlcheck.Model.from_arrays(**spec, counterfactuals={"it": {"transitions": later.transitions}})
    result = irlcheck.check(model, ["counterfactual"])["counterfactual"]
    if result.status != "pass":
        return False, False
    low, high = result.details["scenarios"]["it"]["welfare_change_interval"]
    return True, low <= outcomes(later, truth)[0] - outcomes(design, truth)[0] <= high


def slower(design):
    return 0.7 * design.transitions + 0.3 * design.transitions.mean(axis=0)


def transfer(name, rows, seed):
    """Whether good estimates are said to part, and whether they are once each has its own shaping."""
    design = design_of(name)
    random = np.random.default_rng(seed)
    maps = {}
    for k in range(SEEDS):
        model = irlcheck.Model.from_arrays(**design.spec(design.panel(rows, SEEDS * seed + k)))
        maps[f"seed {k}"] = reward_at(design, irlcheck.check(model, ["information"])["information"].details["theta"])

    def part(rewards):
        scenario = {"it": {"transitions": slower(design)}}
        spec = design.spec(None, recovered={"rewards": rewards}, counterfactuals=scenario)
        del spec["data"]
        result = irlcheck.check(irlcheck.Model.from_arrays(**spec), ["counterfactual"])["counterfactual"]
        return any("agree less" in finding.cause for finding in result.findings)

    def shaping():
        potential = 3 * random.normal(size=len(design.start)) * ~design.terminal
        return design.discount * (design.transitions @ potential).T - potential[:, None]

    return part(maps), part({key: reward + shaping() for key, reward in maps.items()})


TABLES = {
    "entry, 20 pair rewards": partial(pair_table, "entry"),
    "gridworld, 100 pair rewards": partial(pair_table, "gridworld"),
    "slope, 25 state rewards": partial(state_table, 5),
    "slope, 100 state rewards": partial(state_table, 10),
}


def percentages(draws):
    return (f"{100 * rate:.1f}" for rate in np.mean(draws, axis=0))


def main(panels=PANELS):
    header("Model", "Transitions", "Rows", "Unidentified passes", "Sound fails", "Welfare covered", "Share covered")
    for name, estimated, rows in product(MODELS, (False, True), ROWS):
        draws = [one_panel(name, rows, estimated, seed) for seed in range(panels)]
        row(name, "estimated" if estimated else "known", f"{rows:,}", *percentages(draws))
    header("Table", "Rows", "Passes", "Welfare covered, of those")
    for (name, one), rows in product(TABLES.items(), ROWS):
        passes, covered = np.sum([one(rows, seed) for seed in range(panels)], axis=0)
        row(name, f"{rows:,}", f"{100 * passes / panels:.1f}", f"{100 * covered / passes:.1f}" if passes else "-")
    header("Model", "Rows", "Good maps said to part", "Shaped maps said to part")
    for name, rows in product(MODELS[1:], ROWS):
        row(name, f"{rows:,}", *percentages([transfer(name, rows, seed) for seed in range(panels // 2)]))
