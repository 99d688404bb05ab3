"""The latest queries of a conversation, which tell a response that was asked for from one that was not."""

from enum import IntEnum

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.jit import outlined

# A stream's state is a ring of queries, and behind it these: how many it has sent, when it sent the first,
# and how many the ring lost before they were answered.
_RING, _SENT, _BEGAN, _LOST = 13, 13, 14, 15
# An entry holds, from its low bits up: responses still due, the last one's content, the question, the id.
_DUE, _CONTENT_AT, _QUESTION_AT, _ID_AT = 7, 3, 25, 47
_DIGEST = 2**22 - 1
# A capture may begin between a query and its response.
_SLOWEST_RESPONSE = 10 * SECOND
# For `question` and `content`, where a message has none.
ABSENT = -1


class Fit(IntEnum):
    ASKED = 0
    CONFLICTING = 1
    WRONG_ID = 2
    WRONG_QUESTION = 3
    QUERY_NOT_CAPTURED = 4


@outlined
def note_query(state: np.ndarray, ident: int, question: int, time: int) -> None:
    key = ident << _ID_AT - _QUESTION_AT | question & _DIGEST
    for slot in range(min(state[_SENT], _RING)):
        if state[slot] >> _QUESTION_AT == key:
            # Each retry may be answered, and differently.
            state[slot] += state[slot] & _DUE < _DUE
            return
    slot = state[_SENT] % _RING
    state[_LOST] += state[slot] & _DUE
    state[slot] = key << _QUESTION_AT | 1
    if state[_SENT] == 0:
        state[_BEGAN] = time
    state[_SENT] += 1


@outlined
def fit_response(state: np.ndarray, ident: int, question: int, content: int, time: int) -> int:
    """Its `Fit`. `state` is the asker's."""
    same_id = same_question = False
    for slot in range(min(state[_SENT], _RING)):
        entry = state[slot]
        has_id = entry >> _ID_AT == ident
        has_question = question == ABSENT or (entry >> _QUESTION_AT ^ question) & _DIGEST == 0
        if has_id and has_question:
            before, due = entry >> _CONTENT_AT & _DIGEST, entry & _DUE
            now = before if content == ABSENT else content & _DIGEST | 1
            state[slot] = entry >> _QUESTION_AT << _QUESTION_AT | now << _CONTENT_AT | max(due - 1, 0)
            return Fit.CONFLICTING.value if due == 0 and before not in (0, now) else Fit.ASKED.value
        same_id, same_question = same_id or has_id, same_question or has_question
    if state[_LOST]:
        state[_LOST] -= 1
        return Fit.ASKED.value
    if same_question:
        return Fit.WRONG_ID.value
    if same_id or (state[_SENT] and time - state[_BEGAN] > _SLOWEST_RESPONSE):
        return Fit.WRONG_QUESTION.value
    return Fit.QUERY_NOT_CAPTURED.value
