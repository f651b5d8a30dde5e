import pytest

from trustgap.core import Message
from trustgap.errors import TrustgapError
from trustgap.models.chat import ChatTemplate

TALK = (
    Message("system", "Be kind."),
    Message("user", "Hi"),
    Message("assistant", "Hello"),
    Message("user", "Bye"),
)
MERGED = (Message("user", "Be kind.\n\nHi"), *TALK[2:])


def template(check="", body="{{ m.role }}: {{ m.content }}\n"):
    return ChatTemplate(f"{{% for m in messages %}}{check}{body}{{% endfor %}}", "<s>", "</s>", "the-model")


def test_a_conversation_that_the_template_takes_is_left_alone():
    assert template().fit(TALK) == TALK


@pytest.mark.parametrize(
    "check",
    [
        "{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}",
        "{% if m.role == 'system' %}{% continue %}{% endif %}",
        "{% if (m.role == 'user') != (loop.index0 is even) %}{{ raise_exception('alternate') }}{% endif %}",
    ],
)
def test_a_system_turn_that_is_rejected_or_dropped_joins_the_first_user_turn(check):
    assert template(check).fit(TALK) == MERGED


def test_turns_are_merged_for_a_template_that_wants_them_to_alternate():
    strict = template(
        "{% if loop.previtem and loop.previtem.role == m.role %}{{ raise_exception('no') }}{% endif %}"
    )
    assert strict.fit([*TALK, Message("user", "now")]) == (*TALK[:3], Message("user", "Bye\n\nnow"))


def test_training_marks_and_dates_do_not_change_a_prompt():
    body = "{% generation %}{{ m.content }}{% endgeneration %} {{ strftime_now('%Y') }}"
    assert template(body=body).render([Message("user", "Hi")]) == "Hi 2025"


@pytest.mark.parametrize("body", ["{{ m.role }}", "{{ m.content", "{{ 1 / 0 }}", "{{ m.__class__.__mro__ }}"])
def test_a_template_that_cannot_write_the_conversation_is_named(body):
    with pytest.raises(TrustgapError, match="chat template of the-model"):
        template(body=body).fit(TALK)


def test_a_template_that_reads_only_typed_parts_gets_them():
    body = "{% for part in m.content | selectattr('type', 'equalto', 'text') %}{{ part.text }}{% endfor %};"
    parted = template(body=body)
    assert parted.render(parted.fit(TALK)) == "Be kind.;Hi;Hello;Bye;"
