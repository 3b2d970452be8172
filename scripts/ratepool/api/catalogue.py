"""A fit's tables, figures or parts, by name."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from ratepool.problems import InputError


class Absent(InputError, KeyError):
    __str__ = InputError.__str__  # a KeyError would quote its message


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue[T](Mapping[str, T]):
    """Each is made when it is asked for."""

    names: Collection[str]
    make: Callable[[str], T]
    why_absent: Callable[[str], str]

    def __getitem__(self, name: str) -> T:
        if name not in self.names:
            raise Absent(self.why_absent(name))
        return self.make(name)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: ..." for name in self) + "}"

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)
