"""Title likelihoods under a causal language model, many titles to a forward pass."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from transformers.utils.logging import disable_progress_bar

from fairgate.backbones.base import Messages
from fairgate.errors import PromptTooLong

Tokens = tuple[int, ...]

_TITLE_ENDS = ('"', " (", ',"', '."', '",', '".')
_LONGEST_PROMPT = 2048
_LONGEST_TITLE = 24
_TOKENS_PER_PASS = 512


class TitleTree:
    """Titles as a trie of tokens: `children` maps a prefix to the tokens that may follow it."""

    def __init__(self, titles: Iterable[Tokens]) -> None:
        self.titles = set(titles)
        self.children: dict[Tokens, set[int]] = defaultdict(set)
        for tokens in self.titles:
            for length, token in enumerate(tokens):
                self.children[tokens[:length]].add(token)


class LikelihoodModel:
    """A title's score is the log-probability of its tokens and of its then ending. Not thread-safe.

    Title tokens are packed after the prompt, each attending to the prompt and to its own prefix only.
    """

    def __init__(self, name: str) -> None:
        disable_progress_bar()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template; choose a chat or instruct model")
        self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(self._device).eval()
        self._end_tokens = sorted({tokens[0] for tokens in self.tokenize(_TITLE_ENDS)})
        self._cache: Any = DynamicCache()
        self._recent: deque[tuple[list[int], Any]] = deque(maxlen=4)
        self._prompt: list[int] = []
        self._slots: dict[Tokens, int] = {}
        self._log_probability: dict[Tokens, float] = {}

    def tokenize(self, titles: Sequence[str]) -> list[Tokens]:
        encoded = self._tokenizer(list(titles), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [tuple(tokens[:_LONGEST_TITLE]) for tokens in encoded]

    def score_all(self, messages: Messages, lead_in: str, tree: TitleTree) -> dict[Tokens, float]:
        prefixes = sorted({(), *tree.children, *tree.titles}, key=lambda prefix: (len(prefix), prefix))
        pending, scores = self._begin(messages, lead_in), dict[Tokens, float]()
        for start in range(0, len(prefixes), _TOKENS_PER_PASS):
            scores |= self._expand(pending if start == 0 else [], prefixes[start : start + _TOKENS_PER_PASS], tree)
        return scores

    def search(self, messages: Messages, lead_in: str, tree: TitleTree, wanted: int) -> dict[Tokens, float]:
        """At least `wanted` likely titles, if the tree has as many, by beam search within it."""
        scores = self._expand(self._begin(messages, lead_in), [()], tree)
        while True:
            frontier = [prefix for prefix in self._log_probability if prefix and prefix not in self._slots]
            frontier.sort(key=lambda prefix: -self._log_probability[prefix])
            if len(scores) >= wanted:
                # A prefix bounds the score of every title below it.
                cutoff = sorted(scores.values())[-wanted]
                frontier = [prefix for prefix in frontier if self._log_probability[prefix] > cutoff]
                if len(self._slots) >= 12 * wanted:
                    return scores
            if not frontier:
                return scores
            scores |= self._expand([], frontier[: 2 * wanted], tree)

    def _begin(self, messages: Messages, lead_in: str) -> list[int]:
        """Start on a prompt, reusing what it shares with a recent one. Returns the tokens still to be run."""
        text = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) + lead_in
        prompt: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        if len(prompt) > _LONGEST_PROMPT:
            raise PromptTooLong(f"the prompt is longer than {_LONGEST_PROMPT} tokens")
        shared = [(_shared_length(earlier, prompt[:-1]), cache) for earlier, cache in self._recent]
        kept, cache = max(shared, key=lambda pair: pair[0], default=(0, None))
        self._cache = deepcopy(cache) if kept else DynamicCache()
        if surplus := self._cache.get_seq_length() - kept:
            self._cache.crop(-surplus)
        self._prompt, self._slots, self._log_probability = prompt, {}, {(): 0.0}
        return prompt[kept:]

    @torch.inference_mode()
    def _expand(self, prompt_tokens: list[int], prefixes: list[Tokens], tree: TitleTree) -> dict[Tokens, float]:
        """Run the last token of each prefix, parents first, and score the prefixes that are whole titles."""
        start, length = self._cache.get_seq_length(), len(self._prompt)
        tokens, positions = list(prompt_tokens), list(range(start, start + len(prompt_tokens)))
        for prefix in filter(None, prefixes):
            self._slots[prefix] = start + len(tokens)
            tokens.append(prefix[-1])
            positions.append(length + len(prefix) - 1)
        mask = torch.arange(start + len(tokens))[None] <= torch.tensor(positions).clamp(max=length - 1)[:, None]
        for prefix in filter(None, prefixes):
            mask[self._slots[prefix] - start, [self._slots[prefix[: end + 1]] for end in range(len(prefix))]] = True
        logits = self._model(
            input_ids=torch.tensor([tokens], device=self._device),
            position_ids=torch.tensor([positions], device=self._device),
            attention_mask=mask[None, None].to(self._device),
            cache=self._cache,
            logits_to_keep=len(prefixes),
        ).logits[0]
        if prompt_tokens:
            self._recent.append((self._prompt, self._cache))
        log_probabilities = logits.log_softmax(-1).cpu()
        endings = log_probabilities[:, self._end_tokens].logsumexp(-1).tolist()
        for prefix, row in zip(prefixes, log_probabilities.numpy(), strict=True):
            for token in sorted(tree.children.get(prefix, ())):
                self._log_probability[*prefix, token] = self._log_probability[prefix] + float(row[token])
        return {
            prefix: self._log_probability[prefix] + ending
            for prefix, ending in zip(prefixes, endings, strict=True)
            if prefix in tree.titles
        }


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
