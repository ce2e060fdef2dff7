"""Ms. Pac-Man from pixels, played by a scripted policy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from mrl.td.tasks.task import TEST_STATES, Episode, Experience, Task

SCREEN = (192, 160)  # the rows below it hold only the score
DISCOUNT, RANDOM_ACTIONS, STICKY_ACTIONS, FRAME_SKIP = 0.99, 0.01, 0.25, 4
# Where the game keeps positions, from the annotations of Anand et al. (2019).
PLAYER, GHOSTS = [10, 16], [[6, 12], [7, 13], [8, 14], [9, 15]]
NEAR = 30  # pixels, about a fifth of the maze


def _heading(memory: np.ndarray, previous: int, random: Generator) -> int:
    """Flee a ghost that is near; otherwise keep to a diagonal, and now and then change it."""
    away = memory[PLAYER].astype(int) - memory[GHOSTS]
    distances = np.abs(away).sum(axis=1)
    if distances.min() < NEAR:
        across, down = away[distances.argmin()] + random.uniform(-0.5, 0.5, 2)
        return int(across > 0) + 2 * int(down > 0)
    return int(random.integers(4)) if random.random() < 0.1 else previous


def _frame(game: Any, pooling: int) -> np.ndarray:
    height, width = (side // pooling for side in SCREEN)
    screen = game.getScreenGrayscale()[: height * pooling, : width * pooling]
    lines = screen.reshape(height, pooling, -1).sum(axis=1, dtype=np.uint16)
    return np.asarray(sum(lines[:, i::pooling] for i in range(pooling)) // pooling**2, np.uint8)


def games(pooling: int, random: Generator) -> Iterator[Episode]:
    """Rewards are clipped to 0 or 1."""
    from ale_py import Action, ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    game = ALEInterface()
    game.setInt("random_seed", int(random.integers(2**31)))
    game.setInt("frame_skip", FRAME_SKIP)
    game.setFloat("repeat_action_probability", STICKY_ACTIONS)
    game.loadROM(str(roms.get_rom_path("ms_pacman")))
    actions = game.getMinimalActionSet()
    diagonals = (Action.UPLEFT, Action.UPRIGHT, Action.DOWNLEFT, Action.DOWNRIGHT)
    while True:
        game.reset_game()
        frames, rewards, heading = [_frame(game, pooling)], [], 0
        while not game.game_over():
            heading = _heading(game.getRAM(), heading, random)
            slip = random.random() < RANDOM_ACTIONS
            action = actions[random.integers(len(actions))] if slip else diagonals[heading]
            rewards.append(float(game.act(action) > 0))
            frames.append(_frame(game, pooling))
        yield Episode(np.stack(frames), np.array(rewards), terminal=True)


def pacman(buffer_size: int, pooling: int, frames: int) -> Task:
    def test(random: Generator) -> tuple[np.ndarray, np.ndarray]:
        unseen = Experience(games(pooling, random), max(buffer_size // 4, 1), DISCOUNT, frames)
        index = random.choice(unseen.visits, TEST_STATES)
        return unseen.observe(index), unseen.returns[index]

    episodes = partial(games, pooling)
    return Task(test, DISCOUNT, episodes, buffer_size=buffer_size, n_step=5, frames=frames)
