# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
# Every prompt ends in a colon and one space, which gives all languages the same last token.
content: >-
  Say what input is coming: a question and a passage. Ask for the answer to be taken from the passage.
  Allow no other output.
prompts:
  en:
    written_by: a language model
    revised_by: null
    wordings:
      - "Below are a question and a passage.\n\
        Copy the answer to the question from the passage.\n\
        Do not write anything else.\n\n\
        Question: {question}\n\n\
        Passage: {passage}\n\n\
        Answer: "
  de:
    written_by: a language model
    revised_by: null
    wordings:
      - "Unten stehen eine Frage und ein Text.\n\
        Übernimm die Antwort auf die Frage wörtlich aus dem Text.\n\
        Schreibe sonst nichts.\n\n\
        Frage: {question}\n\n\
        Text: {passage}\n\n\
        Antwort: "
  es:
    written_by: a language model
    revised_by: null
    wordings:
      - "A continuación aparecen una pregunta y un texto.\n\
        Copia del texto la respuesta a la pregunta.\n\
        No escribas nada más.\n\n\
        Pregunta: {question}\n\n\
        Texto: {passage}\n\n\
        Respuesta: "
  fr:
    written_by: a language model
    revised_by: null
    wordings:
      - "Voici une question et un texte.\n\
        Recopie le passage du texte qui répond à la question.\n\
        N'écris rien d'autre.\n\n\
        Question: {question}\n\n\
        Texte: {passage}\n\n\
        Réponse: "
  id:
    written_by: a language model
    revised_by: null
    wordings:
      - "Berikut ini sebuah pertanyaan dan sebuah bacaan.\n\
        Salinlah jawaban pertanyaan itu dari bacaan.\n\
        Jangan tulis apa pun selain itu.\n\n\
        Pertanyaan: {question}\n\n\
        Bacaan: {passage}\n\n\
        Jawaban: "
  ja:
    written_by: a language model
    revised_by: null
    wordings:
      - "以下に、質問と文章を示します。\n\
        質問の答えを文章からそのまま抜き出してください。\n\
        ほかには何も書かないでください。\n\n\
        質問: {question}\n\n\
        文章: {passage}\n\n\
        答え: "
  ko:
    written_by: a language model
    revised_by: null
    wordings:
      - "아래에 질문과 지문이 있습니다.\n\
        질문의 답을 지문에서 찾아 그대로 옮겨 쓰세요.\n\
        그 밖에는 아무것도 쓰지 마세요.\n\n\
        질문: {question}\n\n\
        지문: {passage}\n\n\
        답: "
  zh:
    written_by: a language model
    revised_by: null
    wordings:
      - "下面是一个问题和一段文章。\n\
        请从文章中原样摘出问题的答案。\n\
        不要写任何其他内容。\n\n\
        问题: {question}\n\n\
        文章: {passage}\n\n\
        答案: "
