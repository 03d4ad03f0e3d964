# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
# Every prompt ends in a colon and one space, which gives all languages the same last token.
content: >-
  Say what input is coming: a review. Ask for it to be judged by a rule. Give the rule, which ties
  {label_positive} to favourable reviews and {label_negative} to unfavourable ones, in that order and each
  in backticks.
prompts:
  en:
    written_by: a language model
    revised_by: null
    wordings:
      - "Below is a review.\n\
        Judge it by the following rule.\n\
        Answer `{label_positive}` if the review is favourable, and `{label_negative}` if it is unfavourable.\n\n\
        Review: {text}\n\n\
        Answer: "
  de:
    written_by: a language model
    revised_by: null
    wordings:
      - "Unten steht eine Rezension.\n\
        Beurteile sie nach der folgenden Regel.\n\
        Antworte mit `{label_positive}`, wenn die Rezension positiv ausfällt, und mit `{label_negative}`, wenn sie negativ ausfällt.\n\n\
        Rezension: {text}\n\n\
        Antwort: "
  es:
    written_by: a language model
    revised_by: null
    wordings:
      - "A continuación aparece una reseña.\n\
        Valórala según la siguiente regla.\n\
        Responde `{label_positive}` si la reseña es favorable y `{label_negative}` si es desfavorable.\n\n\
        Reseña: {text}\n\n\
        Respuesta: "
  fr:
    written_by: a language model
    revised_by: null
    wordings:
      - "Voici un avis.\n\
        Évalue-le selon la règle suivante.\n\
        Réponds `{label_positive}` si l'avis est favorable et `{label_negative}` s'il est défavorable.\n\n\
        Avis: {text}\n\n\
        Réponse: "
  id:
    written_by: a language model
    revised_by: null
    wordings:
      - "Berikut ini sebuah ulasan.\n\
        Nilailah ulasan itu menurut aturan berikut.\n\
        Jawab `{label_positive}` jika ulasannya positif, dan `{label_negative}` jika ulasannya negatif.\n\n\
        Ulasan: {text}\n\n\
        Jawaban: "
  ja:
    written_by: a language model
    revised_by: null
    wordings:
      - "以下に、レビューを示します。\n\
        次の基準で判定してください。\n\
        好意的なレビューなら `{label_positive}`、否定的なレビューなら `{label_negative}` と答えてください。\n\n\
        レビュー: {text}\n\n\
        答え: "
  ko:
    written_by: a language model
    revised_by: null
    wordings:
      - "아래에 리뷰가 있습니다.\n\
        다음 기준에 따라 판단하세요.\n\
        리뷰가 긍정적이면 `{label_positive}`, 부정적이면 `{label_negative}` 중 해당하는 말로 답하세요.\n\n\
        리뷰: {text}\n\n\
        답: "
  zh:
    written_by: a language model
    revised_by: null
    wordings:
      - "下面是一条评论。\n\
        请按以下规则进行判断。\n\
        如果评论是正面的，请回答 `{label_positive}`；如果是负面的，请回答 `{label_negative}`。\n\n\
        评论: {text}\n\n\
        答案: "
