"""Labels that Unicode calls canonically equivalent, such as two spellings of é, are one label."""

from lcparse.grammar.rules import canonical


class FirstSpellings(dict[str, str]):
    """Maps each label to the first equivalent spelling that was looked up."""

    def __missing__(self, label: str) -> str:
        self[label] = self.setdefault(canonical(label), label)
        return self[label]

    def of(self, label: str) -> str:
        """The spelling of a label, which unlike a look-up is not remembered."""
        return self.get(label) or self.get(canonical(label), label)
