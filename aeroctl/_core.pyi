from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aeroctl.messages import Phase, Pose

_Array = NDArray[np.float64]
_Floats = NDArray[np.float32]

ADAPTIVE: tuple[int, int]
NOMINAL: tuple[int, int]
FAULTS: tuple[str, ...]
PHASES: tuple[Phase, ...]
FEATURES: int
FEATURE_LIMIT: float
WINDOW: int
META_FEATURES: int
MENU_SIDE: int
MAX_WIDTH: int
MAX_DEPTH: int
SANDBOX_STATE: int
RETREAT_DISTANCE: float

def heading_of(attitude: ArrayLike) -> float: ...
def backed_off(bases: _Array, yaws: _Array, /) -> _Array: ...

class Workspace:
    reach: float
    def __init__(self, robot: object) -> None: ...
    def joints_for(self, tip: ArrayLike) -> _Array: ...
    def joints_at_yaw(self, offset: ArrayLike, yaw: float) -> _Array: ...
    def tip(self, joints: ArrayLike) -> _Array: ...
    def tips(self, joints: _Array) -> _Array: ...
    def rotor_gap(self, joints: ArrayLike) -> float: ...
    def rotor_extent(self, direction: ArrayLike) -> float: ...
    def rotor_extents(self, directions: _Array) -> _Array: ...
    def first_unsafe(self, tips: _Array, margin: float) -> tuple[int, str]: ...

class JointDrive:
    def __init__(self, robot: object, torque: ArrayLike, payload: float) -> None: ...
    def step(
        self,
        angles: ArrayLike,
        rates: ArrayLike,
        target: Sequence[_Array],
        extra_torque: ArrayLike,
        dt: float,
        stowing: bool,
    ) -> tuple[_Array, _Array | None]: ...

def joint_torques(robot: object, motions: _Array, payload: float) -> _Array: ...

class TauTrajectory:
    def __init__(self, start: ArrayLike, goal: ArrayLike, duration: float) -> None: ...
    @staticmethod
    def time_for(gap: float, speed: float, acceleration: float) -> float: ...
    def at(self, time: float) -> tuple[_Array, _Array, _Array]: ...

class Dynamics:
    inverse_mass: _Array
    bias: _Array
    holding_torque: _Array
    tip: _Array
    tip_jacobian: _Array
    tip_bias: _Array
    def __init__(
        self,
        robot: object,
        joints: ArrayLike,
        body_rates: ArrayLike,
        joint_rates: ArrayLike,
        payload: float,
    ) -> None: ...

class OnnxError(Exception): ...

class OnnxSession:
    def __init__(self, model: bytes) -> None: ...
    @staticmethod
    def load_library(path: str) -> None: ...
    def metadata(self, key: str) -> bytes: ...

class Reward:
    def __init__(self, weights: object) -> None: ...
    def __call__(
        self,
        error: ArrayLike,
        effort: ArrayLike,
        change: ArrayLike,
        motion: ArrayLike,
        violation: ArrayLike,
    ) -> Any: ...

class Planner:
    critic_failed: bool
    greedy_action: int
    meta_features: _Floats
    def __init__(
        self, session: OnnxSession, residuals: list[_Array], task: object, meta: object
    ) -> None: ...
    def values(self, windows: _Floats) -> _Floats: ...
    def set_ablation(self, plain_leaf: bool = False, prune_by_reward: bool = False) -> None: ...
    def seed(self, seed: int) -> None: ...
    def corrupt_critic(self) -> None: ...

def pose_is_frozen(last: Pose, pose: Pose, may_rest: bool) -> bool: ...

class ModelPlant:
    pose: tuple[_Array, _Array, _Array, _Array]
    joints: tuple[_Array, _Array]
    def __init__(self, robot: object, tuning: object, position: _Array, joints: _Array) -> None: ...
    def advance(self, arm: object, position: _Array, velocity: _Array, yaw: float) -> None: ...

class Tracker:
    time_spent: _Array
    nominal: _Array
    predicted: dict[str, Any]
    engaged: bool
    rang: bool
    payload: float
    route_time: float
    force: _Array
    tip: _Array
    window: _Floats
    response: _Array
    tangent: _Array
    estimate: dict[str, Any]
    def __init__(
        self, robot: object, tuning: object, route: object, planner: Planner | None
    ) -> None: ...
    def step(
        self, readings: tuple[Any, ...], width: int, depth: int, budget: float
    ) -> tuple[Any, ...]: ...
    def stop(self) -> None: ...
    def overrule(self, arm: object) -> None: ...
    def sense(self, readings: tuple[Any, ...]) -> bool: ...
    def plan(self, width: int, depth: int) -> tuple[int, int, int, int]: ...
    def act(self, residual: ArrayLike) -> tuple[Any, ...]: ...
    def target(self, ahead: float) -> tuple[_Array, _Array]: ...
    def path_error(self, point: _Array) -> _Array: ...
    def simulate_action(self, action: int) -> tuple[_Floats, float]: ...

def beam_search(
    step: Callable[[int, int], tuple[int, float]],
    critic: Callable[[list[int]], _Floats],
    expired: Callable[[], bool],
    actions: int,
    discount: float,
    width: int,
    depth: int,
    plain_leaf: bool = False,
    prune_by_reward: bool = False,
) -> tuple[int, tuple[int, int]]: ...

class SandboxModel:
    def advance(self, state: _Array, action: _Array) -> _Array: ...
    def score(self, weights: Reward, state: _Array, action: _Array) -> tuple[float, float]: ...
    def observe(self, state: _Array) -> _Floats: ...

class Swing(SandboxModel):
    def __init__(self, constants: object) -> None: ...

class SimpleArm(SandboxModel):
    def __init__(
        self,
        robot: object,
        period: float,
        least: ArrayLike,
        most: ArrayLike,
        base: list[_Array],
        curve: list[_Array],
    ) -> None: ...
    def tip(self, state: _Array) -> _Array: ...

class SandboxPlanner:
    def __init__(self, model: SandboxModel, planner: Planner) -> None: ...
    def plan(self, state: _Array, width: int, depth: int) -> tuple[int, int, int, int]: ...

_Cells = NDArray[np.int64]
_Start = tuple[int, int]

def grid_bound(probability: _Array, start: _Start, steps: int, /) -> float: ...
def plan_grid(
    probability: _Array,
    start: _Start,
    steps: int,
    seconds: float,
    seconds_left: float,
    seed: int,
    improve: bool,
    /,
) -> tuple[_Cells, bool]: ...
def prove_grid(
    probability: _Array, start: _Start, steps: int, cells: _Cells, saved: float, seconds: float, /
) -> tuple[_Cells, bool]: ...

class SortiePlanner:
    left: NDArray[np.float32]
    def __init__(
        self,
        lattice: Any,
        probability: ArrayLike,
        aircraft: Any,
        rings: list[_Array],
        corners: _Array,
        ground_lattice: Any,
        heights: ArrayLike,
        tolerance: float,
        /,
    ) -> None: ...
    def limit(self, seconds: float, horizon: float, waypoints: int, /) -> None: ...
    def mark_searched(self, track: _Array, swath: float, /) -> None: ...
    def follow(self, pattern: _Array, /) -> tuple[_Array, float]: ...
    def greedy(self) -> _Array: ...
    def plan(
        self, known: list[_Array], seconds: float, seed: int, time_limit: float, /
    ) -> _Array: ...
    def fly(self, corners: _Array, /) -> tuple[float, float, _Array]: ...
    def profile(self, corners: _Array, /) -> list[list[float]]: ...
