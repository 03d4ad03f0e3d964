# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
# Each language has the same three kinds of wording: plain orders, a polite description of the task, and a
# question after the input.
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
      - "Your task is to classify opinions. \
        You will get a review that someone has written. \
        Please use the label `{label_positive}` for a satisfied writer and the label `{label_negative}` for a dissatisfied one.\n\n\
        Opinion: {text}\n\
        Label: "
      - "Read this review.\n\n\
        Text: {text}\n\n\
        Is it praise or criticism? Praise counts as `{label_positive}`, and criticism counts as `{label_negative}`.\n\
        Verdict: "
  de:
    written_by: a language model
    revised_by: null
    wordings:
      - "Unten steht eine Rezension.\n\
        Beurteile sie nach der folgenden Regel.\n\
        Antworte mit `{label_positive}`, wenn die Rezension positiv ausfällt, und mit `{label_negative}`, wenn sie negativ ausfällt.\n\n\
        Rezension: {text}\n\n\
        Antwort: "
      - "Ihre Aufgabe ist es, Meinungen einzuordnen. \
        Sie erhalten eine Bewertung, die jemand verfasst hat. \
        Bitte vergeben Sie die Kategorie `{label_positive}`, falls die Person zufrieden ist, und die Kategorie `{label_negative}`, falls sie unzufrieden ist.\n\n\
        Meinung: {text}\n\
        Kategorie: "
      - "Lies diese Rezension.\n\n\
        Text: {text}\n\n\
        Ist sie Lob oder Kritik? Lob gilt als `{label_positive}`, Kritik gilt als `{label_negative}`.\n\
        Urteil: "
  es:
    written_by: a language model
    revised_by: null
    wordings:
      - "A continuación aparece una reseña.\n\
        Valórala según la siguiente regla.\n\
        Responde `{label_positive}` si la reseña es favorable y `{label_negative}` si es desfavorable.\n\n\
        Reseña: {text}\n\n\
        Respuesta: "
      - "Su tarea es clasificar opiniones. \
        Recibirá una reseña que alguien ha escrito. \
        Por favor, use la etiqueta `{label_positive}` para un autor satisfecho y la etiqueta `{label_negative}` para uno insatisfecho.\n\n\
        Opinión: {text}\n\
        Etiqueta: "
      - "Lee esta reseña.\n\n\
        Texto: {text}\n\n\
        ¿Es un elogio o una crítica? Un elogio cuenta como `{label_positive}`, y una crítica cuenta como `{label_negative}`.\n\
        Veredicto: "
  fr:
    written_by: a language model
    revised_by: null
    wordings:
      - "Voici un avis.\n\
        Évalue-le selon la règle suivante.\n\
        Réponds `{label_positive}` si l'avis est favorable et `{label_negative}` s'il est défavorable.\n\n\
        Avis: {text}\n\n\
        Réponse: "
      - "Votre tâche est de classer des opinions. \
        Vous recevrez un avis que quelqu'un a rédigé. \
        Veuillez utiliser l'étiquette `{label_positive}` pour un auteur satisfait et l'étiquette `{label_negative}` pour un auteur mécontent.\n\n\
        Opinion: {text}\n\
        Étiquette: "
      - "Lis cet avis.\n\n\
        Texte: {text}\n\n\
        Est-ce un éloge ou un reproche ? Un éloge compte comme `{label_positive}`, et un reproche comme `{label_negative}`.\n\
        Verdict: "
  id:
    written_by: a language model
    revised_by: null
    wordings:
      - "Berikut ini sebuah ulasan.\n\
        Nilailah ulasan itu menurut aturan berikut.\n\
        Jawab `{label_positive}` jika ulasannya positif, dan `{label_negative}` jika ulasannya negatif.\n\n\
        Ulasan: {text}\n\n\
        Jawaban: "
      - "Tugas Anda adalah menggolongkan pendapat. \
        Anda akan menerima ulasan yang ditulis seseorang. \
        Mohon gunakan label `{label_positive}` untuk penulis yang puas dan label `{label_negative}` untuk penulis yang tidak puas.\n\n\
        Pendapat: {text}\n\
        Label: "
      - "Baca ulasan ini.\n\n\
        Teks: {text}\n\n\
        Apakah isinya pujian atau kritik? Pujian dihitung sebagai `{label_positive}`, dan kritik dihitung sebagai `{label_negative}`.\n\
        Putusan: "
  ja:
    written_by: a language model
    revised_by: null
    wordings:
      - "以下に、レビューを示します。\n\
        次の基準で判定してください。\n\
        好意的なレビューなら `{label_positive}`、否定的なレビューなら `{label_negative}` と答えてください。\n\n\
        レビュー: {text}\n\n\
        答え: "
      - "あなたの仕事は、意見を分類することです。\
        これから、ある人が書いたレビューをお渡しします。\
        書き手が満足していればラベル `{label_positive}` を、不満であればラベル `{label_negative}` をお付けください。\n\n\
        意見: {text}\n\
        ラベル: "
      - "次のレビューを読め。\n\n\
        本文: {text}\n\n\
        これは称賛か、それとも批判か。称賛は `{label_positive}`、批判は `{label_negative}` とする。\n\
        判定: "
  ko:
    written_by: a language model
    revised_by: null
    wordings:
      - "아래에 리뷰가 있습니다.\n\
        다음 기준에 따라 판단하세요.\n\
        리뷰가 긍정적이면 `{label_positive}`, 부정적이면 `{label_negative}` 중 해당하는 말로 답하세요.\n\n\
        리뷰: {text}\n\n\
        답: "
      - "당신의 과제는 의견을 분류하는 것입니다. \
        누군가 작성한 후기를 드리겠습니다. \
        작성자가 만족했다면 `{label_positive}` 라벨을, 만족하지 못했다면 `{label_negative}` 라벨을 붙여 주십시오.\n\n\
        의견: {text}\n\
        라벨: "
      - "다음 리뷰를 읽어라.\n\n\
        본문: {text}\n\n\
        칭찬인가, 비판인가? 칭찬은 `{label_positive}`, 비판은 `{label_negative}`에 해당한다.\n\
        판정: "
  zh:
    written_by: a language model
    revised_by: null
    wordings:
      - "下面是一条评论。\n\
        请按以下规则进行判断。\n\
        如果评论是正面的，请回答 `{label_positive}`；如果是负面的，请回答 `{label_negative}`。\n\n\
        评论: {text}\n\n\
        答案: "
      - "您的任务是对意见进行分类。\
        您将收到某人写的一则评价。\
        作者满意时请使用标签 `{label_positive}`，不满意时请使用标签 `{label_negative}`。\n\n\
        意见: {text}\n\
        标签: "
      - "读一读这条评论。\n\n\
        文本: {text}\n\n\
        这是称赞还是批评？称赞算作 `{label_positive}`，批评算作 `{label_negative}`。\n\
        结论: "
