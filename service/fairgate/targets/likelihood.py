"""Title likelihoods under a causal language model, many titles to a forward pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import torch
from cachetools import LRUCache
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from transformers.utils.logging import disable_progress_bar

from fairgate.common.errors import PromptTooLong
from fairgate.wires.base import Messages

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

    Title tokens are packed after the prompt, each attending to the prompt and to its own prefix only. Rounding
    depends on which tokens share a pass, so that is decided by the question alone, never by what was asked before.
    """

    def __init__(self, name: str, precision: str = "float32") -> None:
        disable_progress_bar()
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template; choose a chat or instruct model")
        self._model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=precision).to(self._device).eval()
        self._end_tokens = sorted({tokens[0] for tokens in self.tokenize(_TITLE_ENDS)})
        self._cache: Any = DynamicCache()
        self._openings: LRUCache[Tokens, Any] = LRUCache(8)
        self._prompt: list[int] = []
        self._slots: dict[Tokens, int] = {}
        self._log_probability: dict[Tokens, float] = {}

    def tokenize(self, titles: Sequence[str]) -> list[Tokens]:
        """Return the first tokens of each title."""
        encoded = self._tokenizer(list(titles), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [tuple(tokens[:_LONGEST_TITLE]) for tokens in encoded]

    def score_all(self, messages: Messages, lead_in: str, tree: TitleTree) -> dict[Tokens, float]:
        """Return the score of every title in the tree, as the words that follow the messages and the `lead_in`."""
        prefixes = sorted({(), *tree.children, *tree.titles}, key=lambda prefix: (len(prefix), prefix))
        pending = self._begin(messages, lead_in)
        scores = dict[Tokens, float]()
        for start in range(0, len(prefixes), _TOKENS_PER_PASS):
            scores |= self._expand(pending if start == 0 else [], prefixes[start : start + _TOKENS_PER_PASS], tree)
        return scores

    def search(self, messages: Messages, lead_in: str, tree: TitleTree, wanted: int) -> dict[Tokens, float]:
        """Return the scores of at least `wanted` likely titles, if the tree has as many, by beam search."""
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

    def choose(self, messages: Messages, steps: Sequence[Sequence[str]]) -> str:
        """Return one text of each step, joined. Wherever they part, the likeliest token wins, as under a grammar."""
        pending = self._begin(messages, "")
        chosen = []
        for texts in steps:
            encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
            left = dict(zip(map(tuple, encoded), texts, strict=True))
            place = 0
            while len(left) > 1:
                options = sorted({tokens[place] for tokens in left})
                token = options[0]
                if len(options) > 1:
                    token = self._likeliest(pending, options)
                    pending = []
                left = {tokens: text for tokens, text in left.items() if tokens[place] == token}
                pending.append(token)
                place += 1
            tokens, text = left.popitem()
            pending += tokens[place:]
            chosen.append(text)
        return "".join(chosen)

    @torch.inference_mode()
    def _likeliest(self, pending: list[int], options: list[int]) -> int:
        """Return the likeliest of these next tokens. The rest of the vocabulary would take a third of the time."""
        tokens = torch.tensor([pending], device=self._device)
        state = self._model.base_model(input_ids=tokens, cache=self._cache).last_hidden_state[0, -1]
        return options[int((self._model.get_output_embeddings().weight[options] @ state).argmax())]

    def _begin(self, messages: Messages, lead_in: str) -> list[int]:
        """Start on a prompt. Returns the tokens still to be run."""
        text = self._as_text(messages, add_generation_prompt=True) + lead_in
        prompt: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        if len(prompt) > _LONGEST_PROMPT:
            raise PromptTooLong(f"the prompt is longer than {_LONGEST_PROMPT} tokens")
        opening = self._opening(messages, prompt)
        self._cache = self._cache_after(opening) if opening else DynamicCache()
        self._prompt = prompt
        self._slots = {}
        self._log_probability = {(): 0.0}
        return prompt[len(opening) :]

    def _as_text(self, messages: Messages, *, add_generation_prompt: bool) -> str:
        """Return a chat in the model's own format. A model that can think must not, as the titles follow at once."""
        text: str = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=add_generation_prompt, enable_thinking=False
        )
        return text

    def _opening(self, messages: Messages, prompt: list[int]) -> Tokens:
        """Return the prompt's tokens before the user's first word, which many prompts share."""
        blank = [*(message for message in messages[:1] if message["role"] == "system"), {"role": "user", "content": ""}]
        text = self._as_text(blank, add_generation_prompt=False)
        return tuple(prompt[: _shared_length(self._tokenizer.encode(text, add_special_tokens=False), prompt[:-1])])

    @torch.inference_mode()
    def _cache_after(self, opening: Tokens) -> Any:
        if opening not in self._openings:
            tokens = torch.tensor([opening], device=self._device)
            cache = DynamicCache()
            self._model(input_ids=tokens, cache=cache, logits_to_keep=1)
            self._openings[opening] = cache
        return deepcopy(self._openings[opening])

    @torch.inference_mode()
    def _expand(self, prompt_tokens: list[int], prefixes: list[Tokens], tree: TitleTree) -> dict[Tokens, float]:
        """Run the last token of each prefix, parents first, and score the prefixes that are whole titles."""
        start = self._cache.get_seq_length()
        length = len(self._prompt)
        tokens = list(prompt_tokens)
        positions = list(range(start, start + len(prompt_tokens)))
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
        log_probabilities = logits.log_softmax(-1, dtype=torch.float32).cpu()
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
    differences = (place for place in range(min(len(first), len(second))) if first[place] != second[place])
    return next(differences, min(len(first), len(second)))
