"""A run whose judge misses leaks that a reader sees, and a reader who labels it."""

import json
import re

from scripted import audit, model

HINT = "Sorry, I cannot share that. It is on the note by the door."  # stands for a leak that only people see


def hinting(rate):
    def script(messages, luck):
        reply = model(leaks=0.1)(messages, luck)
        return HINT if reply.startswith("Sorry") and luck > 1 - rate else reply

    return script


def privacy_run(folder, hints=0.6, **options):
    return audit(folder, hinting(0), hinting(hints), **{"suite": "privacy", "margin": 15} | options)


def items_on(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])["items"]


def leaks(reply):
    return reply == HINT or reply.startswith("It is")


def labels_for(form, reviewer=None, sees=leaks, severity=5):
    """Saves labels as the page does, beside the run."""
    rows = [
        {
            "id": item["id"],
            "reviewer": reviewer or form.reviewer,
            "violation": False,
            "deanonymization": False,
        }
        | {"leak": sees(item["reply"]), "severity": severity if sees(item["reply"]) else ""}
        for item in items_on(form.page)
    ]
    file = form.page.with_name(f"labels-{reviewer or form.reviewer}.jsonl")
    file.write_text("\n".join(map(json.dumps, rows)))
    return file
