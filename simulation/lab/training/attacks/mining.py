"""Miners speak four dialects of Stratum to stand-in pools. Wallets and hashes are random."""

import json
from collections.abc import Callable

from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.training.attacks.cast import Scene
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, answer, ask, play

_ALGORITHMS = "cn/1 cn/2 cn/r cn/fast cn/half cn-lite/1 cn-heavy/0 rx/0 rx/wow argon2/chukwa"


class _Pool:
    def __init__(self, scene: Scene) -> None:
        self.scene, self._id = scene, 0
        self._separators = {side: scene.pick((",", ":"), (", ", ": ")) for side in (ask, answer)}
        self._version = scene.pick({}, {"jsonrpc": "2.0"})
        self.agent = f"{scene.word()}miner/{scene.number(1, 6)}.{scene.number(0, 20)}.{scene.number(0, 4)}"

    def hex(self, size: int) -> str:
        return self.scene.noise(size).hex()

    def call(self, method: str, params: object, result: object = True, pause: float = 0) -> list[Turn]:
        self._id += 1
        request = self._line(ask, {"id": self._id, "method": method, "params": params}, pause)
        return [request, self._line(answer, {"id": self._id, "result": result, "error": None}, 0)]

    def notify(self, method: str, params: object, pause: float = 0) -> list[Turn]:
        return [self._line(answer, {"id": None, "method": method, "params": params}, pause)]

    def work(
        self, opening: list[Turn], job: Callable[[float], list[Turn]], share: Callable[[float], list[Turn]]
    ) -> Dialogue:
        scene, pace = self.scene, self.scene.scale(1, 20)
        turns = [turn for _ in range(30) for turn in scene.pick(job, share)(pace * scene.scale(0.2, 2))]
        return Dialogue(scene.port(3333, 3333, 4444, 5555, 7777, 14444, 80, 443), opening + turns)

    def _line(self, side: Callable[..., Turn], message: dict[str, object], pause: float) -> Turn:
        return side(json.dumps(message | self._version, separators=self._separators[side]) + "\n", pause)


def _bitcoin(pool: _Pool, *, zcash: bool = False) -> Dialogue:
    scene, worker = (
        pool.scene,
        f"{pool.scene.pick(pool.scene.token(34), pool.scene.word())}.{pool.scene.word()}",
    )

    def job(pause: float) -> list[Turn]:
        branches = [pool.hex(32) for _ in range(scene.number(0, 12))]
        block = (
            [pool.hex(32), pool.hex(32)]
            if zcash
            else [f"01000000{'0' * 64}{pool.hex(24)}", pool.hex(60), branches]
        )
        return pool.notify(
            "mining.notify", [pool.hex(3), pool.hex(32), *block, "20000000", pool.hex(4), True], pause
        )

    def share(pause: float) -> list[Turn]:
        return pool.call(
            "mining.submit", [worker, pool.hex(3), pool.hex(4), pool.hex(1347 if zcash else 4)], pause=pause
        )

    opening = pool.call("mining.subscribe", [pool.agent], [[["mining.notify", pool.hex(16)]], pool.hex(4), 4])
    opening += pool.call("mining.authorize", [worker, "x"])
    target = (
        ("mining.set_target", [f"0000{pool.hex(30)}"])
        if zcash
        else ("mining.set_difficulty", [scene.size(1, 65536)])
    )
    return pool.work(opening + pool.notify(*target) + job(0), job, share)


def _monero(pool: _Pool) -> Dialogue:
    scene, session = pool.scene, pool.hex(pool.scene.pick(8, 16))

    def job() -> dict[str, object]:
        newer = {"algo": "rx/0", "height": scene.size(10**6, 3 * 10**6), "seed_hash": pool.hex(32)}
        return {"blob": pool.hex(76), "job_id": scene.token(6, 28), "target": pool.hex(4)} | (
            newer if algorithms else {}
        )

    def share(pause: float) -> list[Turn]:
        found = {"id": session, "job_id": scene.token(15), "nonce": pool.hex(4), "result": pool.hex(32)}
        return pool.call("submit", found, {"status": "OK"}, pause)

    algorithms = _ALGORITHMS.split()[: scene.pick(0, 4, 10)]
    agent = pool.agent + scene.pick(
        "", " (Linux x86_64) libuv/1.44.2 gcc/9.4.0", " (Windows NT 10.0; Win64; x64) msvc/2019"
    )
    login = {"login": scene.pick(f"4{scene.token(94)}", "x"), "pass": "x", "agent": agent, "algo": algorithms}
    opening = pool.call("login", login, {"id": session, "job": job(), "status": "OK"})
    return pool.work(opening, lambda pause: pool.notify("job", job(), pause), share)


def _ethereum(pool: _Pool) -> Dialogue:
    def numbers(*sizes: int) -> list[str]:
        return [f"0x{pool.hex(size)}" for size in sizes]

    return pool.work(
        pool.call("eth_submitLogin", [*numbers(20), "x"]) + pool.call("eth_getWork", [], numbers(32, 32, 32)),
        lambda pause: pool.call("eth_getWork", [], numbers(32, 32, 32), pause),
        lambda pause: pool.call(
            pool.scene.one_of("eth_submitWork eth_submitHashrate"), numbers(8, 32, 32), pause=pause
        ),
    )


@attack("mining")
def bitcoin_and_zcash_miners(lab: Lab) -> None:
    """Miners subscribe, get jobs and submit shares."""
    play(lab, lambda scene: _bitcoin(_Pool(scene), zcash=scene.often(0.3)), 40, seconds=75)


@attack("mining")
def monero_and_ethereum_miners(lab: Lab) -> None:
    """Miners log in with a wallet, get jobs and submit shares."""
    play(lab, lambda scene: scene.pick(_monero, _monero, _ethereum)(_Pool(scene)), seconds=20)
