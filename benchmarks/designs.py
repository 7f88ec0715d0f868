"""Known models, and panels simulated from them. Nothing here imports irlcheck."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp


@dataclass
class Design:
    transitions: np.ndarray  # (A, S, S′)
    discount: float
    features: dict  # name → (S, A)
    theta: dict
    matters: str  # a feature that carries over a third of what the model explains
    potential: np.ndarray  # its shaping, as a further feature, leaves the model unidentified
    periods: int  # that each individual is followed for
    start: np.ndarray | None = None  # (S,); even by default
    terminal: np.ndarray | None = None
    policy: np.ndarray = field(init=False)

    def __post_init__(self):
        states = self.transitions.shape[1]
        self.terminal = np.zeros(states, bool) if self.terminal is None else self.terminal
        start = ~self.terminal if self.start is None else self.start
        self.start = start / start.sum()
        self.policy = self.solve(sum(self.theta[name] * feature for name, feature in self.features.items()))

    def solve(self, reward):
        live = ~self.terminal
        logs = np.full(reward.shape, -np.log(reward.shape[1]))
        for _ in range(30):
            flow = (np.exp(logs) * (reward - logs)).sum(axis=1) * live
            moves = np.einsum("sa,ast->st", np.exp(logs), self.transitions) * live[:, None]
            value = np.linalg.solve(np.eye(len(flow)) - self.discount * moves, flow)
            q = reward + self.discount * (self.transitions @ value).T
            logs = q - logsumexp(q, axis=1, keepdims=True)
        return np.exp(logs)

    @property
    def shaping(self):
        potential = self.potential * ~self.terminal
        return self.discount * (self.transitions @ potential).T - potential[:, None]

    def panel(self, rows, seed):
        random = np.random.default_rng(seed)
        people = rows // self.periods
        choices, moves = self.policy.cumsum(axis=1), self.transitions.cumsum(axis=2)

        def draw(cumulative):
            return (random.random((people, 1)) > cumulative[:, :-1]).sum(axis=1)

        state = random.choice(len(self.start), people, p=self.start)
        columns = []
        for period in range(self.periods):
            action = draw(choices[state])
            following = draw(moves[action, state])
            columns.append([np.arange(people), np.full(people, period), state, action, following])
            state = following
        return dict(zip(("id", "period", "state", "action", "next_state"), np.hstack(columns), strict=True))

    def spec(self, panel, estimated=False, **changes):
        """Keywords for `Model.from_arrays`."""
        actions, states, _ = self.transitions.shape
        return {
            "states": states,
            "actions": actions,
            "discount": self.discount,
            "terminal": self.terminal,
            "transitions": "estimate" if estimated else self.transitions,
            "features": self.features,
            "data": panel,
        } | changes


def _for_action(action, values, actions=2):
    feature = np.zeros((len(values), actions))
    feature[:, action] = values
    return feature


def bus():
    """Rust's engines, at the estimates from his panel. Each bus is followed for 125 months from new."""
    miles = np.arange(90)
    transitions = np.zeros((2, 90, 90))
    for step, p in enumerate((0.3489, 0.6394, 0.0117)):
        transitions[0, miles, np.minimum(miles + step, 89)] += p
        transitions[1, :, step] = p
    features = {"operating_cost": _for_action(0, -0.001 * miles), "replacement_cost": _for_action(1, -np.ones(90))}
    theta = {"operating_cost": 2.6, "replacement_cost": 9.8}
    return Design(transitions, 0.9999, features, theta, "operating_cost", np.sqrt(miles), 125, start=miles == 0)


def entry():
    """Demand from 1 to 5 moves on its own, and the incumbent is whoever was active last."""
    demand, incumbent = np.divmod(np.arange(10), 2)
    chain = 1 / (1 + np.abs(np.subtract.outer(np.arange(5), np.arange(5))))
    chain /= chain.sum(axis=1, keepdims=True)
    transitions = np.array([np.kron(chain, [row, row]) for row in np.eye(2)])
    features = {
        "fixed_cost": _for_action(1, -np.ones(10)),
        "profit": _for_action(1, demand + 1),
        "entry_cost": _for_action(1, incumbent - 1),
    }
    theta = {"fixed_cost": 0.5, "profit": 0.2, "entry_cost": 1.0}
    return Design(transitions, 0.95, features, theta, "entry_cost", demand * 1.0, 10)


def life_cycle():
    """Ten years of work or home. Work adds to experience, up to 5, four times in five."""
    age, experience = np.divmod(np.arange(66), 6)
    older = np.minimum(age + 1, 10) * 6
    transitions = np.zeros((2, 66, 66))
    transitions[0, np.arange(66), older + experience] = 1
    transitions[1] = 0.2 * transitions[0]
    transitions[1, np.arange(66), older + np.minimum(experience + 1, 5)] += 0.8
    features = {
        "wage": _for_action(1, np.ones(66)),
        "experience": _for_action(1, np.log1p(experience)),
        "home_with_age": _for_action(0, age / 10),
    }
    theta = {"wage": -1.0, "experience": 0.8, "home_with_age": 2.0}
    return Design(transitions, 0.95, features, theta, "home_with_age", experience**2.0, 10, age == 0, age == 10)


def _slippery_moves(side):
    """On a square grid. One move in five slips sideways."""
    x, y = np.divmod(np.arange(side**2), side)
    directions = (1, 0), (0, 1), (-1, 0), (0, -1)
    sure = np.eye(side**2)[
        [np.clip(x + dx, 0, side - 1) * side + np.clip(y + dy, 0, side - 1) for dx, dy in directions]
    ]
    return 0.8 * sure + 0.1 * np.roll(sure, 1, axis=0) + 0.1 * np.roll(sure, -1, axis=0)


def slope(side):
    """A slippery grid whose reward rises towards one corner."""
    x, y = np.divmod(np.arange(side**2), side)
    height = np.repeat((x + y)[:, None] / side, 4, axis=1)
    return Design(_slippery_moves(side), 0.9, {"height": height}, {"height": 1.0}, "height", x, 20)


def gridworld():
    """A slippery 5 × 5 grid, with a goal, a hazard and a cost of going north."""
    x, y = np.divmod(np.arange(25), 5)
    transitions = _slippery_moves(5)
    features = {
        "distance": np.repeat((x + y - 8.0)[:, None] / 8, 4, axis=1),
        "hazard": np.repeat(-1.0 * (np.arange(25) == 12)[:, None], 4, axis=1),
        "uphill": _for_action(1, -np.ones(25), 4),
    }
    theta = {"distance": 1.0, "hazard": 1.0, "uphill": 0.3}
    return Design(transitions, 0.9, features, theta, "distance", np.sin(x) + y**2 / 8, 20)


def static_logit():
    """Four products in 40 markets, with no look ahead."""
    random = np.random.default_rng(0)
    features = dict(zip(("price", "quality", "distance"), random.normal(size=(3, 40, 4)), strict=True))
    theta = {"price": -1.0, "quality": 0.5, "distance": -0.25}
    return Design(np.full((4, 40, 40), 1 / 40), 0, features, theta, "price", random.normal(size=40), 1)


DESIGNS = {"bus": bus, "entry": entry, "life cycle": life_cycle, "gridworld": gridworld, "static logit": static_logit}
