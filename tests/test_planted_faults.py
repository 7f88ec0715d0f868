"""Random models with planted faults, and a reader who does just what the printed report says."""

import re

import numpy as np
import pytest
import yaml
from oracles.truth import policy_of, random_transitions, shaped
from pytest import approx
from scipy.linalg import null_space

import irlcheck
from irlcheck import Model

SEEDS = range(6)
PENALTY = -1e9
NUMBER = r"-?[\d.]+(?:e-?\d+)?"
NAME = r"f\d+"


class Planted:
    """A spec with three sound features, to which each fault adds one. Their order is shuffled."""

    def __init__(self, seed, faults=(), states=7):
        self.random = random = np.random.default_rng([seed, *"".join(faults).encode()])
        self.shape = states, int(random.integers(2, 5))
        self.transitions = random_transitions(random, *self.shape)
        self.discount = float(random.choice([0.5, 0.9, 0.99]))
        self.sound = random.normal(size=(*self.shape, 3))
        columns = [(column, False) for column in np.moveaxis(self.sound, 2, 0)]
        columns += [(self.column(fault), fault in ("misdeclared", "declared")) for fault in faults]
        columns = {f"f{k}": columns[at] for k, at in enumerate(random.permutation(len(columns)))}
        self.features = {name: column for name, (column, _) in columns.items()}
        self.state_only = [name for name, (_, declared) in columns.items() if declared]
        self.parameters = {}

    def column(self, fault):
        by_state = self.random.normal(size=self.shape[0])
        mixture = self.sound @ self.random.choice([-2, -1, 1 / 3, 1, 2.5], 3)
        flat = np.tile(by_state[:, None], self.shape[1])
        shaping = shaped(self.transitions, self.discount, by_state)
        return {
            "dependent": mixture,
            "dependent contrasts": mixture + flat,
            "flat": flat,
            "declared": flat,
            "zero": np.zeros(self.shape),
            "constant": np.full(self.shape, 2.0),
            "mixed constant": mixture + 2,
            "shaping": shaping,
            "mixed shaping": mixture + shaping,
            "misdeclared": self.random.normal(size=self.shape),
        }[fault]

    def check(self, name, **more):
        spec = {"transitions": self.transitions, "discount": self.discount}
        if self.features:
            spec |= {"features": self.features} | ({"state_only": self.state_only} if self.state_only else {})
        if self.parameters:
            spec["parameters"] = self.parameters
        return irlcheck.check(Model.from_arrays(**spec, **more), [name])[name]

    def reward(self, theta):
        return np.stack(list(self.features.values()), axis=2) @ theta

    def policy(self, reward):
        return policy_of(self.transitions, self.discount, reward)

    def theta(self):
        return self.random.normal(size=len(self.features)) / 2

    def vector(self, by_name):
        assert by_name and by_name.keys() <= self.features.keys()
        return np.array([by_name.get(name, 0.0) for name in self.features])

    def invisible(self):
        """Orthonormal columns: θ gives the same policy just when it moves the reward by shaping."""
        potentials = [shaped(self.transitions, self.discount, h).ravel() for h in np.eye(self.shape[0])]
        beyond_shaping = null_space(np.array(potentials)).T
        return null_space(beyond_shaping @ np.column_stack([f.ravel() for f in self.features.values()]), rcond=1e-9)

    def paste(self, text):
        self.parameters |= yaml.safe_load("\n".join(re.findall("`(.+?)`", text)))

    def declare(self, text):
        declared = yaml.safe_load(text)["state_only"]
        self.state_only = list(self.features) if declared == "all" else declared

    def flatten(self, text):
        for name in re.findall(NAME, text):
            self.features[name] = np.tile(self.features[name][:, :1], self.shape[1])

    def interact(self, text):
        for name in re.findall(NAME, text):
            self.features[name] = self.features[name] * (np.arange(self.shape[1]) == 1)


NAMES = rf"{NAME}(?:(?:, | and ){NAME})*"
EDITS = {
    rf"set (`{NAME}: [^`]+`(?: and `{NAME}: [^`]+`)*)": Planted.paste,
    r"[Dd]eclare `(state_only: [^`]+)`": Planted.declare,
    rf"Make ({NAMES}) the same for every action": Planted.flatten,
    rf"interact ({NAMES}) with an action": Planted.interact,
}


def edits(fix):
    """Each of the alternatives that a fix offers."""
    found = [(edit, match[1]) for pattern, edit in EDITS.items() if (match := re.search(pattern, fix))]
    assert found, f"nothing to do in {fix!r}"
    return found


def terms(text, discount=None):
    """`f1 − 2·f0`, or `t to f1 and −2·t to f0`, as a coefficient for each name."""
    if discount is not None:
        text = text.replace("(1 − β)·", f"{1 - discount}·").replace("β·", f"{discount}·")
    found = re.findall(rf"(−?) ?(?:({NUMBER})·)?(?:t to )?({NAME})", text)
    assert len(found) == len({name for *_, name in found})
    return {name: (-1 if minus else 1) * float(size or 1) for minus, size, name in found}


def potential(text, states):
    values = {int(state): float(value) for value, state in re.findall(rf"({NUMBER}) in state (\d+)", text)}
    elsewhere = re.search(rf"({NUMBER}) (?:elsewhere|in every state)", text)
    return np.array([values[state] if state in values else float(elsewhere[1]) for state in range(states)])


INVISIBLE = [
    ("dependent",),
    ("zero",),
    ("constant",),
    ("mixed constant",),
    ("shaping",),
    ("mixed shaping",),
    ("dependent", "mixed shaping", "declared"),
    ("dependent", "dependent", "constant", "flat"),
    ("mixed constant", "mixed shaping", "dependent contrasts"),
]
FAULTS = [
    *(("shaping", faults) for faults in INVISIBLE),
    ("shaping", ("shaping", "shaping", "zero", "zero")),
    ("rank", ("dependent",)),
    ("rank", ("dependent contrasts",)),
    ("rank", ("flat", "declared")),
    ("rank", ("dependent", "dependent contrasts", "flat", "constant")),
    ("state-only", ("flat",)),
    ("state-only", ("constant",)),
    ("state-only", ("misdeclared",)),
    ("state-only", ("misdeclared", "misdeclared", "declared", "flat")),
]


def label(value):
    return "+".join(value) if isinstance(value, tuple) else None


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("check", "faults"), FAULTS, ids=label)
def test_each_printed_fix_clears_its_finding(check, faults, seed):
    """The seed picks the finding, and the alternative within its fix."""
    model = Planted(seed, faults)
    result = model.check(check)
    assert result.status != "pass" and result.findings
    for _ in faults:
        finding = result.findings[seed // 2 % len(result.findings)]
        options = edits(finding.fix)
        edit, text = options[seed % len(options)]
        edit(model, text)
        result = model.check(check)
        assert finding.cause not in [each.cause for each in result.findings]
        if not result.findings:
            break
    assert (result.status, result.findings) == ("pass", [])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("missing", ["anchor and reward", "reward", "a common action"])
def test_the_printed_anchor_identifies_a_free_table(missing, seed):
    model = Planted(seed)
    model.features = {}
    states, actions = model.shape
    spec = {"anchor": actions - 1} if missing == "reward" else {}
    if missing == "a common action":
        spec["available"] = np.arange(states)[:, None] != np.arange(actions)
    before = model.check("shaping", **spec)
    (finding,) = before.findings
    assert before.details["free_dimensions"] > 0
    lines = yaml.safe_load("\n".join(re.findall(r"`(anchor\w*: [^`]+)`", finding.fix)))
    after = model.check("shaping", **spec | lines)
    assert (after.status, after.findings, after.details["free_dimensions"]) == ("pass", [], 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("faults", INVISIBLE, ids=label)
def test_printed_witnesses_change_no_choice_and_leave_no_direction_out(faults, seed):
    model = Planted(seed, faults)
    theta = model.theta()
    policy = model.policy(model.reward(theta))
    texts = [
        re.fullmatch(r"For any t, adding (.+) changes no choice\.", f.witness) for f in model.check("shaping").findings
    ]
    directions = np.array([model.vector(terms(text[1])) for text in texts])
    assert np.linalg.matrix_rank(directions) == model.invisible().shape[1] > 0
    for direction in directions:
        assert model.policy(model.reward(theta + direction / np.abs(direction).max())) == approx(policy, abs=1e-4)
    assert model.policy(model.reward(theta + model.theta())) != approx(policy, abs=1e-2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["dependent", "dependent contrasts"])
def test_a_printed_witness_of_rank_changes_no_contrast(fault, seed):
    model = Planted(seed, (fault,))
    (finding,) = model.check("rank").findings
    text = re.fullmatch(r"For any t, adding (.+) changes no contrast\.", finding.witness)[1]
    direction = model.vector(terms(text))
    assert np.ptp(model.reward(direction / np.abs(direction).max()), axis=1) == approx(0, abs=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_printed_potential_of_a_free_table_changes_the_reward_and_no_choice(seed):
    model = Planted(seed, states=4)
    model.features = {}
    (finding,) = model.check("shaping").findings
    change = shaped(model.transitions, model.discount, potential(finding.witness, 4))
    reward = model.random.normal(size=model.shape)
    assert np.ptp(change) > 1e-2
    assert model.policy(reward + change) == approx(model.policy(reward), abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["shaping", "mixed shaping"])
def test_the_printed_potential_of_a_feature_reproduces_it(fault, seed):
    model = Planted(seed, (fault,), states=4)
    (finding,) = model.check("shaping").findings
    combination, values = finding.cause.split("sum of features, ")[-1].split(" is pure shaping: ")
    h = potential(values, 4)
    wanted = model.reward(model.vector(terms(combination)))
    assert shaped(model.transitions, model.discount, h) == approx(wanted, abs=2e-3 * np.abs(h).max())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("check", "faults"),
    [
        *(("shaping", faults) for faults in INVISIBLE),
        *(("rank", faults) for faults in INVISIBLE if "dependent" in faults),
        ("rank", ("dependent contrasts", "mixed shaping")),
    ],
    ids=label,
)
def test_what_is_still_identified_is_the_same_for_every_theta_with_that_policy(check, faults, seed):
    model = Planted(seed, faults)
    (note,) = (note for note in model.check(check).notes if note.startswith("Still identified: "))
    rows = np.array([model.vector(terms(text, model.discount)) for text in re.split(", | and ", note)])
    invisible, theta = model.invisible(), model.theta()
    assert np.linalg.matrix_rank(rows) == len(theta) - invisible.shape[1] < len(theta)
    policy = model.policy(model.reward(theta))
    for direction in invisible.T:
        assert model.policy(model.reward(theta + direction)) == approx(policy, abs=1e-8)
        assert rows @ direction / np.abs(rows).max(axis=1) == approx(0, abs=1e-5)


def penalised_span(seed, source, place, misfit):
    """`span` on values that fit, but for `misfit` on one ordinary pair. Action 0 is the anchor, and never penalised."""
    model = Planted(seed, states=12)
    theta = model.theta()
    others = [(state, action) for state in range(12) for action in range(1, model.shape[1])]
    wrong, *forbidden = (others[at] for at in model.random.permutation(len(others))[:4])
    mask = np.zeros(model.shape)
    mask[tuple(np.transpose(forbidden))] = 1
    reward = model.reward(theta) + PENALTY * mask
    reward[wrong] += misfit
    if place == "its own feature":
        model.features["forbidden"] = mask
    elif place == "a huge feature":
        model.features["forbidden"] = PENALTY * mask
    elif place == "an ordinary feature":
        model.features["f0"] = model.features["f0"] + PENALTY * mask / theta[0]
    values = reward - reward[:, :1] if source == "contrasts" else reward
    return model.check("span", anchor=0, recovered={source: values}), dict(zip(model.features, theta, strict=False))


PLACES = ["its own feature", "a huge feature", "an ordinary feature", "no feature"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("source", ["reward", "contrasts"])
def test_a_penalty_invents_no_misfit(source, place, seed):
    result, theta = penalised_span(seed, source, place, misfit=0)
    assert result.status == ("warn" if place == "no feature" else "pass")
    assert ["huge penalty on 3 pairs" in each.cause for each in result.findings] == [True] * (place == "no feature")
    assert {name: result.details["theta"][name] for name in theta} == approx(theta, abs=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("source", ["reward", "contrasts"])
def test_a_penalty_hides_no_misfit(source, place, seed):
    result, _ = penalised_span(seed, source, place, misfit=2)
    assert result.status == "fail"
    assert 0.1 < max(abs(each["residual"]) for each in result.details["worst"]) <= 2


@pytest.mark.parametrize("source", ["reward", "contrasts", "policy"])
@pytest.mark.parametrize("misfit", [0, 0.5])
@pytest.mark.parametrize("penalty", [-999, PENALTY])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_penalty_on_the_anchor_neither_hides_nor_invents_a_misfit(seed, penalty, misfit, source):
    random = np.random.default_rng(seed)
    moves, features = random_transitions(random, 8, 3), random.normal(size=(8, 3, 4))
    features[:, :, 3] = 0
    features[:2, 0, 3] = 1
    reward = features @ [*random.normal(size=3), penalty] + misfit * random.normal(size=(8, 3))
    values = {"reward": reward, "contrasts": reward - reward[:, :1], "policy": policy_of(moves, 0.9, reward)}
    spec = {"transitions": moves, "discount": 0.9, "anchor": 0, "features": features}
    report = irlcheck.check(Model.from_arrays(**spec, recovered={source: values[source]}))
    assert report["span"].status == ("fail" if misfit else "pass")
