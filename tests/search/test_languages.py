"""Other languages than English, with the default settings."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.inference import default_embedder, english_embedder
from memory.models import IndexEntry, Memory
from memory.search import embedding, entries, index
from memory.search.stems import passage_stems, query_terms
from memory.search.terms import terms
from memory.text.languages import is_english
from memory.upkeep import runner
from memory.upkeep.summarize import clusters, details
from memory.write.reconcile import task as reconciler
from tests.cast import BILLING, settle
from tests.search.helpers import TEAM_NOTES, found, recall, remember_all

PAYMENTS = "Мы выбрали новую платёжную систему."
PASSWORDS = "Пароли меняем каждый квартал."
SERVERS = "İstanbul ofisindeki sunucular kapatıldı."
BACKUPS = "Τα αντίγραφα ασφαλείας φυλάσσονται στην Πάτρα."
INVOICE = "Die Rechnungsnummer steht oben rechts."
LUNCH = "Lunch is served at noon."
NOTES = [
    *(PAYMENTS, PASSWORDS, SERVERS, BACKUPS, INVOICE, LUNCH),
    "Отпуск согласует руководитель отдела.",
    "Οι άδειες εγκρίνονται από τον διευθυντή.",
    "Ο κωδικός αλλάζει κάθε τρίμηνο.",
    "打印机在三楼的会议室旁边。",
    "รถรับส่งพนักงานออกตอนเจ็ดโมง",
]


@pytest.fixture
def no_multilingual_model(settings, tmp_path):
    settings.TEAMLORE_MULTILINGUAL_MODEL = str(tmp_path / "absent")


@pytest.fixture
def notes(cast):
    remember_all(cast.ada, NOTES, verbatim=True)
    index.embed_pending()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npm install mojs", True),
        ("use Jest for unit tests", True),
        ("Tomasz Kowalski", True),
        ("Ask Małgorzata about the café in Łódź", True),
        ("The button says 保存 in the Chinese build of the app", True),
        ("src/de/la/index.ts", True),
        ("", True),
        ("Hasła zmieniamy co kwartał", False),
        ("Wer macht das Code Review?", False),
        ("Laskut maksetaan aina perjantaisin", False),
        ("Настроить nginx reverse proxy", False),
        ("猫", False),
    ],
)
def test_english_is_told_from_other_languages(text, expected):
    assert is_english(text) is expected


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (PAYMENTS, "Какая у нас платежная система?"),
        ("Рахунки надсилає бухгалтерія", "бухгалтерії"),
        (BACKUPS, "αντιγράφων"),
        ("قررنا استخدام قاعدة البيانات الجديدة للفواتير", "فواتير"),
        ("השרתים נמצאים בחיפה", "שרת"),
        ("पुरानी गाड़ियाँ बेच दी गईं", "गाड़ी"),
        ("সার্ভারে জায়গা নেই", "সার্ভারের"),
        ("서버를 부산으로 옮겼다", "서버는 어디에"),
        (SERVERS, "istanbul sunucu"),
        (INVOICE, "Rechnungen"),
        ("Le code de l'alarme a changé", "alarmes"),
        ("As faturas são enviadas por correio", "fatura"),
        ("Las impresoras están en el sótano", "¿Dónde está la impresora?"),
        ("Spotkanie z Małgorzatą jest w piątek", "Małgorzaty spotkania"),
    ],
)
def test_a_text_holds_every_word_that_is_asked_with_another_ending(stored, asked):
    held = {*terms(stored), *passage_stems(stored)}
    wanted, stems = query_terms(asked)
    assert wanted
    assert [term for term in wanted if held.isdisjoint([term, *stems.get(term, ())])] == []


def test_english_keeps_its_terms_and_its_vectors(models):
    question = "Who is allergic to peanuts?"
    assert [stem for note in TEAM_NOTES for stem in passage_stems(note)] == []
    assert query_terms(question) == (terms(question), {})
    mixed = default_embedder().embed([PAYMENTS, *TEAM_NOTES])
    assert (mixed[1:] == english_embedder().embed(TEAM_NOTES)).all()
    assert (mixed[0] == default_embedder().embed([PAYMENTS, BACKUPS])[0]).all()


@settings(max_examples=40)
@given(st.text() | st.text("aİß'’ -#+_и́ёבהـ़ी数のー가"))
def test_no_query_loses_all_its_terms_and_no_stem_is_a_term(text):
    wanted, _ = query_terms(text)
    assert bool(wanted) >= bool(terms(text))
    assert all(" " in stem for stem in passage_stems(text))


def test_a_question_finds_its_note_whatever_the_endings_or_the_language(cast, notes, either_size):
    for query, expected in [
        ("платежная система", PAYMENTS),
        ("пароль", PASSWORDS),
        ("sunucu", SERVERS),
        ("Rechnungen", INVOICE),
        ("Πού φυλάμε το αντίγραφο;", BACKUPS),
        ("Когда подают обед?", LUNCH),
        ("Which payment system did we choose?", PAYMENTS),
    ]:
        assert found(cast.ada, query)[:1] == [expected], query


def test_a_question_on_another_subject_finds_nothing_sure(cast, notes):
    for query in ("Τι καιρό θα κάνει αύριο;", "Как испечь пирог?", "谁写了这首歌？", "แมวกินอะไร"):
        assert all(each["relevance"] < 0.4 for each in recall(cast.ada, query)["results"]), query


def test_the_english_cross_encoder_leaves_the_order_alone(cast, notes):
    query = "Как часто менять пароль?"
    assert found(cast.ada, query, effort="best") == found(cast.ada, query)
    assert found(cast.ada, query)[0] == PASSWORDS


def test_ask_and_hints_give_the_right_note_or_none(cast, notes):
    for question, expected in [("Какую платежную систему мы выбрали?", 1), ("Где мой зонт?", 0)]:
        answer = cast.ada.post("/ask", {"question": question}, status=200)
        assert (answer["answered"], PAYMENTS in str(answer)) == (expected, expected)
        assert found(cast.ada, question, hints=True) == [PAYMENTS] * expected


def test_a_context_leads_with_the_note_on_its_task(cast, notes):
    body = {"scope": BILLING, "task": "Подключить платежную систему к сайту"}
    text = cast.ada.post("/context", body, status=200)["text"]
    assert min((note for note in NOTES if note in text), key=text.index) == PAYMENTS
    assert BACKUPS not in text


def test_a_rule_is_shown_only_for_an_action_on_its_subject(cast):
    rule = cast.ada.remember("Ποτέ μη διαγράφετε τα δεδομένα των πελατών.", kind="constraint")

    def shown(action):
        return rule["text"] in str(cast.ada.post("/check", {"action": action}, status=200))

    assert shown("Σβήσε τα στοιχεία του πελάτη από τη βάση")
    assert not shown("Πότισε τα λουλούδια στο μπαλκόνι")
    assert not shown("Water the ferns on the balcony")


def test_unrelated_facts_are_neither_linked_nor_summarised_together(cast):
    texts = [PAYMENTS, PASSWORDS, "Hasła zmieniamy co kwartał.", "Biuro zamykamy o piątej."]
    remember_all(cast.ada, texts)
    settle()
    memories = list(Memory.objects.filter(status="active", edges_out=None, edges_in=None))
    assert len(memories) == len(texts)
    payments, passwords = ([Memory.objects.get(text=text)] for text in texts[:2])
    assert clusters.likeness(payments, passwords) < details.ALIKE


def test_without_its_model_other_text_goes_by_keyword_and_english_goes_on(
    cast, no_multilingual_model
):
    remember_all(cast.ada, [PAYMENTS, PASSWORDS, LUNCH])
    assert index.embed_pending() == 1
    reply = recall(cast.ada, "платежная система")
    assert (reply["mode"], [each["text"] for each in reply["results"]]) == ("keyword", [PAYMENTS])
    reply = recall(cast.ada, "When is the midday meal?")
    assert (reply["mode"], [each["text"] for each in reply["results"]]) == ("hybrid", [LUNCH])
    assert found(cast.ada, "When is lunch served?", hints=True) == [LUNCH]


def test_text_that_waits_for_its_model_does_not_keep_english_from_its_turn(
    cast, no_multilingual_model
):
    for text in (LUNCH, PAYMENTS):
        cast.ada.remember(text)
    assert embedding.embed_slice(1) == 0
    IndexEntry.objects.filter(attempts=1).update(retry_at=timezone.now() - timedelta(days=1))
    assert embedding.embed_slice(1) == 1


def test_memories_that_wait_for_their_model_do_not_keep_later_ones_from_being_reconciled(
    cast, no_multilingual_model, monkeypatch
):
    monkeypatch.setattr(reconciler, "MOST_LOOKED_AT", 1)
    for text in (PAYMENTS, LUNCH):
        cast.ada.remember(text)
    index.embed_pending()
    reconciler.reconcile_pending()
    assert Memory.objects.get(unreconciled=True).text == PAYMENTS


def test_an_upgrade_renews_other_languages_and_keeps_english_vectors(cast, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr(entries, "passage_stems", lambda text: [])
        as_released.setattr(entries, "FOREIGN_VECTORS", b"")
        as_released.setattr(embedding, "get_embedder", english_embedder)
        remember_all(cast.ada, [PAYMENTS, PASSWORDS, LUNCH], verbatim=True)
        assert index.embed_pending() == 3
    assert found(cast.ada, "платёжную систему") == [PAYMENTS]
    assert found(cast.ada, "пароль") == []

    import_module("memory.migrations.0025_other_languages").queue_reindexing(apps, None)
    while runner.run_pending():
        pass
    [kept] = IndexEntry.objects.filter(vector__isnull=False)
    assert Memory.objects.get(id=kept.record_id).text == LUNCH
    settle()
    assert found(cast.ada, "пароль") == [PASSWORDS]
    assert found(cast.ada, "Which payment system did we choose?")[0] == PAYMENTS
