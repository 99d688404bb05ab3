"""Made-up names, numbers and bytes."""

import base64
import math
import random
import struct
import uuid

from simulation.lab.training import names

_WORDS = """
    status device config user system time value name type data event sensor power level mode state network
    update version channel stream image video audio alarm zone room light switch meter energy report history
    account session token profile settings media search news shop cart item order price weather home office
    print scan backup sync cloud push log metrics health info list group schedule timer temperature humidity
    battery signal door motion pump valve speed pressure flow tank line the of and to in for with is on a
"""
_VOCABULARY = _WORDS.split()


class Draw(random.Random):
    def pick(self, options: str, separator: str | None = None) -> str:
        return self.choice(options.split(separator))

    def maybe(self, share: float = 0.5) -> bool:
        return self.random() < share

    def spread(self, low: float, high: float) -> float:
        """Each order of magnitude is as likely as the next."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def size(self, low: int, high: int) -> int:
        return int(self.spread(low, high + 1))

    def word(self) -> str:
        return self.choice(_VOCABULARY)

    def words(self, low: int, high: int, separator: str = " ") -> str:
        return separator.join(self.choices(_VOCABULARY, k=self.size(low, high)))

    def key(self) -> str:
        camel = self.word() + self.word().title()
        return self.choice([self.word(), self.words(2, 3, "_"), camel, self.word().title(), self.word()[:2]])

    def brand(self) -> str:
        syllables = range(self.randint(1, 4))
        return "".join(self.choice("bcdfghklmnprstvxz") + self.pick("a e i o u an or l") for _ in syllables)

    def blob(self, low: int, high: int) -> bytes:
        return self.randbytes(self.size(low, high))

    def hex(self, length: int) -> str:
        return self.randbytes(length).hex()[:length]

    def letters(self, length: int) -> str:
        return "".join(self.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=length))

    def base64(self, low: int, high: int) -> str:
        return base64.b64encode(self.blob(low, high)).decode()

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=self.randbytes(16), version=4))

    def token(self) -> str:
        url_safe = base64.urlsafe_b64encode(self.blob(9, 120)).decode().rstrip("=")
        return self.choice([self.hex(32), self.hex(12).upper(), self.uuid(), url_safe, str(self.epoch())])

    def epoch(self) -> int:
        return self.randrange(1_400_000_000, 1_800_000_000)

    def stamp(self) -> str:
        day = f"20{self.randint(15, 26)}-{self.randint(1, 12):02}-{self.randint(1, 28):02}"
        return f"{day}T{self.randrange(24):02}:{self.randrange(60):02}:{self.randrange(60):02}Z"

    def version(self) -> str:
        return ".".join(str(self.size(1, 40) - 1) for _ in range(self.randint(2, 4)))

    def address(self) -> str:
        return f"{self.pick('192.168.1 10.0.12 172.16.40 203.0.113')}.{self.randint(1, 254)}"

    def value(self) -> str | float:
        numbers = [self.size(1, 100_000), self.randrange(2), round(self.uniform(-20, 400), 2)]
        texts = [self.word(), self.words(1, 5), self.token(), self.stamp(), self.version(), self.address()]
        options: list[str | float] = [*numbers, *numbers, *texts]
        return self.choice(options)

    def domain(self) -> str:
        """Half are spelt as the attacks' are, so that spelling does not give the label away."""
        if self.maybe():
            return names.domain(self)
        return f"{self.brand()}{self.word() * self.maybe(0.4)}.{self.choice(names.TOP_LEVEL_DOMAINS)}"

    def name(self) -> str:
        label = self.pick("www www api cdn static m mail time ntp1 update a1 ocsp login img2 mqtt eu.api")
        return self.choice([self.domain(), f"{label}.{self.domain()}", f"{self.word()}.{self.domain()}"])

    def cloud_name(self) -> str:
        region = f"{self.pick('us eu ap')}-{self.pick('east west central southeast')}-{self.randint(1, 3)}"
        labels = [
            f"{self.letters(14)}.cloudfront",
            f"{self.letters(14)}-ats.iot.{region}",
            f"{self.words(2, 4, '-')}-{self.epoch()}.{region}.elb",
            f"r{self.randint(1, 6)}---sn-{self.letters(8)}",
            f"e{self.randrange(20000)}.dsc{self.letters(1)}",
            f"{self.hex(32)}.safeframe",
            f"{self.uuid()}.{self.word()}",
            f"ec2-{self.address().replace('.', '-')}.{region}.compute",
            f"{self.name()}.edge",
            f"{self.words(2, 5, '-')}.{self.words(1, 3, '.')}",
            f"{self.word()}{self.randrange(100):02}.{self.word()}.{region}",
        ]
        return f"{self.choice(labels)}.{self.domain()}"

    def any_name(self) -> str:
        return self.cloud_name() if self.maybe(0.3) else self.name()

    def fields(self, low: int, high: int) -> bytes:
        """A C structure or a tagged record: small numbers, padding and short strings."""
        size, order, record = self.size(low, high), self.choice("<>"), b""
        while len(record) < size:
            text = self.choice([self.key(), self.hex(12).upper(), self.version()]).encode()
            record += self.choice(
                [
                    struct.pack(f"{order}I", self.size(1, 70_000)),
                    struct.pack(f"{order}H", self.size(1, 4000)),
                    struct.pack(f"{order}f", self.uniform(0, 300)),
                    bytes(self.size(1, 16)),
                    self.blob(1, 8),
                    text.ljust(16, b"\0"),
                    bytes([self.randrange(1, 12) << 3 | 2, len(text)]) + text,
                ]
            )
        return record[:size]
