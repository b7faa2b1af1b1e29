"""What every backbone and embedder must do, and how the in-process model gets there."""

import asyncio

import numpy as np
import pytest
import torch

from fairgate.backbones.base import Prompt
from fairgate.backbones.likelihood import LikelihoodModel, TitleTree
from fairgate.backbones.local import HISTORY_LEAD_IN, LocalBackbone
from fairgate.backbones.remote import RemoteBackbone
from fairgate.backbones.replies import titles_in
from fairgate.catalogue.catalogue import Batch, Catalogue
from fairgate.errors import PromptTooLong
from fairgate.fairness import Item
from fairgate.settings import IN_PROCESS_MODEL

TITLES = ["Alien (1979)", "Aliens (1986)", "Toy Story (1995)", "Toy Story 2 (1999)", "Matrix, The (1999)", "Up (2009)"]
MESSAGES = [{"role": "user", "content": "I liked Shrek and Finding Nemo. What next?"}]


def catalogue():
    vectors = np.zeros((len(TITLES), 1), np.float32)
    batch = Batch([Item(title, title, (), vectors[0]) for title in TITLES], set(), vectors)
    return Catalogue("films", None).updated([batch], "none", 1)


async def ranked_by(backbone, prompt):
    reply, model, *_ = await backbone.complete(prompt)
    assert model == await backbone.model() == backbone.known_model
    return titles_in(reply)


@pytest.fixture(scope="module")
def local():
    return LocalBackbone(IN_PROCESS_MODEL)


@pytest.fixture(params=["local", "remote"])
async def backbone(request, stub):
    if request.param == "local":
        yield request.getfixturevalue("local")
        return
    remote = RemoteBackbone(stub.url, None, None, retries=0, deadline_s=30)
    yield remote
    await remote.close()


async def test_a_backbone_names_itself_and_ranks_k_choices_repeatably(backbone):
    prompt = Prompt(MESSAGES, 4, TITLES, catalogue(), temperature=0.7, seed=1)
    ranked = await ranked_by(backbone, prompt)
    assert await backbone.model() in (IN_PROCESS_MODEL, "stub")
    assert len(set(ranked)) == 4 and set(ranked) <= set(TITLES)
    assert await ranked_by(backbone, prompt) == ranked


async def test_open_generation_stays_in_the_catalogue_and_out_of_the_history(local):
    first = await ranked_by(local, Prompt(MESSAGES, 5, None, catalogue()))
    second = await ranked_by(local, Prompt(MESSAGES, 5, None, catalogue(), frozenset(first[:1])))
    assert first == await ranked_by(local, Prompt(MESSAGES, 5, TITLES, catalogue()))
    assert second[:4] == first[1:] and set(second) == set(TITLES) - {first[0]}


async def test_temperature_samples(local):
    replies = {await local.complete(Prompt(MESSAGES, 6, TITLES, catalogue(), temperature=2, seed=n)) for n in range(8)}
    assert len(replies) > 1


async def test_an_overlong_prompt_is_refused(local):
    with pytest.raises(PromptTooLong):
        await local.complete(Prompt([{"role": "user", "content": "word " * 3000}], 1, TITLES, catalogue()))


def test_one_packed_pass_equals_a_pass_for_each_title(local):
    model: LikelihoodModel = local._language_model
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
