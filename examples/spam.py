"""A spam filter: naive Bayes on raw text. Your file has the label first, then the text."""

from made_up import messages
from walkthrough import client, own_file

dataset = client.upload(own_file() or messages())
label, text = dataset.columns[:2]
model = client.train(dataset, model="spam", target=label, algorithm="naive-bayes", features=[text])
print(f"{dataset.row_count} messages: accuracy {model.card['evaluation']['accuracy']:.1%}")

for message in ("URGENT: claim your free prize!", "Sorry, I'll be home later"):
    (answer,) = client.explain(model, [{text: message}])
    print(f"{message!r} is {answer['prediction']}:", answer["explanation"])
