"""A model of one's own: text with no spaces, as a run of words that are drawn independently."""

import lcparse

WORDS = ["a", "an", "aim", "here", "i", "ice", "is", "man", "nice", "no", "now", "where", "am"]
TEXTS = ["iamnowhere", "amanishere", "nowiaim", "iamhere", "aniceman", "amanisnice", "nowisnice"]


class Segmenter(lcparse.SwitchModel[str, list[str]]):
    """Draw a word, and then either stop or go on."""

    def __init__(self, words: list[str]) -> None:
        super().__init__({"word": words, "next": ["go on", "stop"]})
        self.longest = max(map(len, words))

    def forest(self, text: str, writer: lcparse.ForestWriter) -> lcparse.Node:
        # before[i] sums over the ways to write text[:i] and then go on to another word.
        before, ending = [writer.product()], writer.sum([])
        for end in range(1, len(text) + 1):
            ending = writer.sum(
                writer.product(before[start], writer.outcome("word", text[start:end]))
                for start in range(max(0, end - self.longest), end)
            )
            before.append(writer.product(ending, writer.outcome("next", "go on")))
        return writer.product(ending, writer.outcome("next", "stop"))

    def analysis(self, text: str, outcomes: list[tuple[str, str]]) -> list[str]:
        return [name for switch, name in outcomes if switch == "word"]


if __name__ == "__main__":
    model = Segmenter(WORDS).fit(TEXTS, prior=0.1)
    for words in model.posterior("anicemanisnowhere").kbest(3):
        print(*words)
    print(f"{model.log_prob('anicemanisnowhere'):.3f}")
