# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
# Each language has the same three kinds of wording: plain orders, a polite description of the task, and a
# question after the input.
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
      - "Your task is reading comprehension. \
        You will get a question and a document. \
        Please quote the words of the document that answer the question, and reply with that quotation only.\n\n\
        Query: {question}\n\
        Document: {passage}\n\
        Quotation: "
      - "Read this question and the text after it.\n\n\
        To find out: {question}\n\
        Source: {passage}\n\n\
        Which part of the text gives the answer? Repeat it word for word, without any comment.\n\
        Excerpt: "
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
      - "Ihre Aufgabe ist das Leseverstehen. \
        Sie erhalten eine Frage und ein Dokument. \
        Bitte zitieren Sie die Wörter des Dokuments, die die Frage beantworten, und antworten Sie nur mit diesem Zitat.\n\n\
        Anfrage: {question}\n\
        Dokument: {passage}\n\
        Zitat: "
      - "Lies diese Frage und den Text danach.\n\n\
        Gesucht: {question}\n\
        Quelle: {passage}\n\n\
        Welche Stelle des Textes liefert die Antwort? Gib sie Wort für Wort wieder, ohne Kommentar.\n\
        Auszug: "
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
      - "Su tarea es de comprensión lectora. \
        Recibirá una pregunta y un documento. \
        Por favor, cite las palabras del documento que contestan la pregunta y responda solo con esa cita.\n\n\
        Consulta: {question}\n\
        Documento: {passage}\n\
        Cita: "
      - "Lee esta pregunta y el texto que la sigue.\n\n\
        Se busca: {question}\n\
        Fuente: {passage}\n\n\
        ¿Qué parte del texto da la respuesta? Repítela palabra por palabra, sin comentarios.\n\
        Fragmento: "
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
      - "Votre tâche est un exercice de compréhension écrite. \
        Vous recevrez une question et un document. \
        Veuillez citer les mots du document qui répondent à la question, et ne fournir que cette citation.\n\n\
        Demande: {question}\n\
        Document: {passage}\n\
        Citation: "
      - "Lis cette question et le texte qui la suit.\n\n\
        À trouver: {question}\n\
        Source: {passage}\n\n\
        Quelle partie du texte donne la réponse ? Reprends-la mot pour mot, sans commentaire.\n\
        Extrait: "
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
      - "Tugas Anda adalah memahami bacaan. \
        Anda akan menerima sebuah pertanyaan dan sebuah dokumen. \
        Mohon kutip kata-kata dalam dokumen yang menjawab pertanyaan tersebut, dan balas hanya dengan kutipan itu.\n\n\
        Soal: {question}\n\
        Dokumen: {passage}\n\
        Kutipan: "
      - "Baca pertanyaan ini dan teks sesudahnya.\n\n\
        Yang dicari: {question}\n\
        Sumber: {passage}\n\n\
        Bagian teks mana yang memberikan jawabannya? Ulangi kata demi kata, tanpa komentar.\n\
        Petikan: "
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
      - "あなたの仕事は、文章の読解です。\
        これから質問と資料をお渡しします。\
        資料の中で質問の答えとなる語句を引用し、その引用のみをお答えください。\n\n\
        設問: {question}\n\
        資料: {passage}\n\
        引用: "
      - "次の問いと、それに続く本文を読め。\n\n\
        問い: {question}\n\
        本文: {passage}\n\n\
        本文のどの部分が答えになるか。説明を付けず、一字一句そのまま書け。\n\
        抜粋: "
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
      - "당신의 과제는 독해입니다. \
        질문과 문서를 드리겠습니다. \
        문서에서 질문의 답이 되는 어구를 인용하고, 그 인용문만으로 답변해 주십시오.\n\n\
        문항: {question}\n\
        문서: {passage}\n\
        인용: "
      - "다음 물음과 그 뒤의 글을 읽어라.\n\n\
        물음: {question}\n\
        본문: {passage}\n\n\
        글의 어느 부분이 답이 되는가? 설명 없이 한 글자도 바꾸지 말고 적어라.\n\
        발췌: "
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
      - "您的任务是阅读理解。\
        您将收到一道题和一份资料。\
        请引用资料中能回答这道题的词句，并且只回复这段引文。\n\n\
        题目: {question}\n\
        资料: {passage}\n\
        引文: "
      - "读一读这个问题和后面的文字。\n\n\
        提问: {question}\n\
        原文: {passage}\n\n\
        文中哪一部分给出了答案？一字不改地写出来，不加说明。\n\
        摘录: "
