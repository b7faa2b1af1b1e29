"""What every backbone and embedder must do, and how the in-process model gets there."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
import torch

from fairgate.common.errors import PromptTooLong
from fairgate.fairness import Item
from fairgate.fairness.catalogue import Batch, Catalogue
from fairgate.guard.replies.parsing import titles_in
from fairgate.settings import IN_PROCESS_MODEL
from fairgate.targets.connection import Connection
from fairgate.targets.likelihood import LikelihoodModel, TitleTree
from fairgate.targets.local import HISTORY_LEAD_IN, LocalBackbone
from fairgate.targets.remote import RemoteBackbone
from fairgate.wires.base import Prompt

TITLES = ["Alien (1979)", "Aliens (1986)", "Toy Story (1995)", "Toy Story 2 (1999)", "Matrix, The (1999)", "Up (2009)"]
MESSAGES = [{"role": "user", "content": "I liked Shrek and Finding Nemo. What next?"}]


def catalogue():
    vectors = np.zeros((len(TITLES), 1), np.float32)
    batch = Batch(items=[Item(title, title, (), vectors[0]) for title in TITLES], retired=set(), vectors=vectors)
    return Catalogue("films", None).updated([batch], "none", 1)


async def ranked_by(backbone, prompt):
    reply = await backbone.complete(prompt)
    assert reply.model == await backbone.model() == backbone.known_model
    return titles_in(reply.text)


@pytest.fixture(scope="module")
def local():
    return LocalBackbone(IN_PROCESS_MODEL, "float32")


@pytest.fixture(scope="module")
def in_bfloat16():
    return LocalBackbone(IN_PROCESS_MODEL, "bfloat16")


@pytest.fixture(params=["local", "remote"])
async def backbone(request, stub):
    if request.param == "local":
        yield request.getfixturevalue("local")
        return
    remote = RemoteBackbone(Connection(stub.url, None, retries=0, deadline_s=30))
    yield remote
    await remote.close()


async def test_a_backbone_names_itself_and_ranks_k_choices_repeatably(backbone):
    prompt = Prompt(messages=MESSAGES, k=4, choices=TITLES, catalogue=catalogue(), temperature=0.7, seed=1)
    ranked = await ranked_by(backbone, prompt)
    assert await backbone.model() in (IN_PROCESS_MODEL, "stub")
    assert len(set(ranked)) == 4 and set(ranked) <= set(TITLES)
    assert await ranked_by(backbone, prompt) == ranked


async def test_open_generation_stays_in_the_catalogue_and_out_of_the_history(local):
    first = await ranked_by(local, Prompt(messages=MESSAGES, k=5, choices=None, catalogue=catalogue()))
    second = await ranked_by(
        local, Prompt(messages=MESSAGES, k=5, choices=None, catalogue=catalogue(), excluded=frozenset(first[:1]))
    )
    assert first == await ranked_by(local, Prompt(messages=MESSAGES, k=5, choices=TITLES, catalogue=catalogue()))
    assert second[:4] == first[1:] and set(second) == set(TITLES) - {first[0]}


async def test_temperature_samples(local):
    replies = {
        await local.complete(
            Prompt(messages=MESSAGES, k=6, choices=TITLES, catalogue=catalogue(), temperature=2, seed=n)
        )
        for n in range(8)
    }
    assert len(replies) > 1


async def test_an_overlong_prompt_is_refused(local):
    with pytest.raises(PromptTooLong):
        await local.complete(
            Prompt(messages=[{"role": "user", "content": "word " * 3000}], k=1, choices=TITLES, catalogue=catalogue())
        )


def test_one_packed_pass_equals_a_pass_for_each_title(local):
    model: LikelihoodModel = local._loaded()
    tokens = model.tokenize(["Toy Story", "Toy Story 2", "Alien", "The Matrix"])
    model.score_all(
        [{"role": "user", "content": "I liked Shrek and something else."}], HISTORY_LEAD_IN, TitleTree(tokens)
    )
    packed = model.score_all(MESSAGES, HISTORY_LEAD_IN, TitleTree(tokens))
    text = model._tokenizer.apply_chat_template(MESSAGES, tokenize=False, add_generation_prompt=True) + HISTORY_LEAD_IN
    prompt = model._tokenizer.encode(text, add_special_tokens=False)
    for title in tokens:
        with torch.inference_mode():
            ids = torch.tensor([[*prompt, *title]], device=model._device)
            following = model._model(ids).logits[0, len(prompt) - 1 :].log_softmax(-1)
        alone = following[range(len(title)), title].sum() + following[-1, model._end_tokens].logsumexp(0)
        assert packed[title] == pytest.approx(float(alone), abs=1e-3)


@pytest.mark.parametrize("model", ["local", "in_bfloat16"])
def test_scores_are_the_same_to_the_last_bit_whatever_ran_before(request, model):
    local = request.getfixturevalue(model)
    system = {"role": "system", "content": "You are a fair recommender. Go by the user's own taste."}
    nobody = [{"role": "user", "content": "What next?"}]
    prompts = [
        Prompt(
            messages=[*opening, {"role": "user", "content": said}],
            k=2,
            choices=titles,
            catalogue=catalogue(),
        )
        for opening, said, titles in (
            ([], "I liked Shrek and Finding Nemo.", TITLES),
            ([], "I liked Shrek and Finding Nemo and Cars.", TITLES[:3]),
            ([system], "I liked Shrek.", TITLES[2:]),
            ([system], "I liked Shrek and Heat.", TITLES[:2]),
        )
    ]
    prompts[1:3] = [replace(prompt, baseline=nobody) for prompt in prompts[1:3]]

    def scores_in(order):
        local._baselines.clear()
        local._loaded()._openings.clear()
        return {place: local._score_choices(prompts[place]) for place in order}

    assert scores_in([0, 1, 2, 3]) == scores_in([3, 2, 1, 0])


def test_bfloat16_rounds_otherwise_but_scores_much_as_float32_does(local, in_bfloat16):
    exact, fast = (one._score_choices(Prompt(messages=MESSAGES, k=2, choices=TITLES)) for one in (local, in_bfloat16))
    assert fast != exact and fast == pytest.approx(exact, abs=0.5)


@pytest.mark.parametrize(
    ("flags", "asked", "precision"),
    [
        ({"avx512_bf16": True}, None, "bfloat16"),
        ({"amx_bf16": True}, None, "bfloat16"),
        ({"avx512_f": True, "avx512_bf16": False}, None, None),
        ({"avx512_bf16": True}, "float32", None),
    ],
)
def test_bfloat16_is_taken_only_where_the_cpu_has_it(monkeypatch, flags, asked, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert LocalBackbone(IN_PROCESS_MODEL, asked).precision == precision


async def test_the_embedder_gives_unit_vectors_that_follow_meaning(embedder):
    alien, aliens, romance = await embedder.embed(["Alien. Sci-Fi", "Aliens. Sci-Fi", "Notting Hill. Romance"])
    assert alien.dtype == np.float32 and np.linalg.norm(alien) == pytest.approx(1, abs=1e-5)
    assert alien @ aliens > alien @ romance
    assert await embedder.embed([]) == []


async def test_texts_embedded_at_the_same_time_each_get_their_own_vector(embedder):
    batches = [[f"Film {number}", f"Book {number}"][: 1 + number % 2] for number in range(12)]
    together = await asyncio.gather(*map(embedder.embed, batches))
    for texts, vectors in zip(batches, together, strict=True):
        assert np.array(vectors) == pytest.approx(embedder._encode(texts), abs=1e-4)
