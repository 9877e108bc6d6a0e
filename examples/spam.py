"""A spam filter: naive Bayes on raw text. Your file has the label first, then the text."""

import random

from walkthrough import call, own_file, predict, train


def made_up_messages() -> str:
    pick = random.Random(0).choices
    common = "you the to a now today for call your"
    words = {
        "spam": f"{common} win free prize claim cash urgent offer".split(),
        "ham": f"{common} lunch meeting home later thanks sorry mum".split(),
    }
    lines = [
        f"{label}\t{' '.join(pick(words[label], k=9))}" for label in ["ham", "ham", "spam"] * 100
    ]
    return "\n".join(["label\tmessage", *lines])


dataset = call("POST", "/datasets", content=own_file(__doc__) or made_up_messages())
label, text = (column["name"] for column in dataset["columns"][:2])
ref, scores = train(
    "naive-bayes", model="spam", dataset=dataset["id"], target=label, features=[text]
)
print(f"{dataset['row_count']} messages: accuracy {scores['accuracy']:.1%}")

for message in ("URGENT: claim your free prize!", "Sorry, I'll be home later"):
    answer = predict(ref, {text: message})
    print(f"{message!r} is {answer['label']}:", answer["explanation"])
