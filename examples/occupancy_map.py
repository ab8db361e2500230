"""Map a room from a stream of noisy range scans, while an obstacle crosses it."""

import numpy as np

from resemblance import belief

SIZE, SCANS, RAYS = 60, 40, 360
frame = belief.Frame(["free", "occupied"])
rng = np.random.default_rng(0)


def room(time):
    """Walls, a pillar, and a cart that moves one cell to the right at each scan."""
    occupied = np.ones((SIZE, SIZE), bool)
    occupied[1:-1, 1:-1] = False
    occupied[40:46, 15:21] = True
    occupied[18:22, 5 + time : 9 + time] = True
    return occupied


def scan(occupied, sensor):
    """Evidence of free space along each ray and of an obstacle at its end, with the cells."""
    angles = rng.uniform(0, 2 * np.pi, (RAYS, 1))
    steps = np.arange(1, 2 * SIZE)
    rows = np.rint(sensor[0] + steps * np.sin(angles)).astype(int).clip(0, SIZE - 1)
    columns = np.rint(sensor[1] + steps * np.cos(angles)).astype(int).clip(0, SIZE - 1)
    # Dust stops a few rays early.
    stops = occupied[rows, columns] | (rng.random(rows.shape) < 0.002)
    ranges = steps[stops.argmax(axis=1), None]
    seen = steps <= ranges
    hit = (steps == ranges)[seen]
    free, blocked = 0.4 * ~hit, 0.7 * hit
    masses = frame.masses({"free": free, "occupied": blocked, frame.all: 1 - free - blocked})
    return masses, (rows[seen], columns[seen])


maps = {
    "no decay": belief.Accumulator(frame, (SIZE, SIZE)),
    "decay 0.9": belief.Accumulator(frame, (SIZE, SIZE), decay=0.9),
}
for time in range(SCANS):
    truth = room(time)
    masses, cells = scan(truth, sensor=(32, 10 + time))
    for state in maps.values():
        state.update(masses, at=cells)

# Without decay, the many earlier sightings of free space outweigh the cart.
for name, state in maps.items():
    grid = state.result()
    known, blocked = grid[frame.all] < 0.5, grid.betp()[..., 1] > 0.5
    cart = np.count_nonzero(blocked[18:22, 4 + SCANS : 8 + SCANS])
    right = (blocked == truth)[known].mean()
    print(f"{name}: {known.mean():.0%} mapped, {right:.1%} of it right, {cart} cells of the cart")

picture = np.where(known, np.where(blocked, "#", " "), "?")
print("\n".join(map("".join, picture)))
