# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
# Each language has the same three kinds of wording: plain orders, a polite description of the task, and a
# question after the input.
# Every prompt ends in a colon and one space, which gives all languages the same last token.
content: >-
  Say what input is coming: a sentence, and one of its words. Ask for exactly one easier synonym of that
  word, and name the language that it must be in. Allow no other output.
prompts:
  en:
    written_by: a language model
    revised_by: null
    wordings:
      - "Below are a sentence and one word taken from it.\n\
        Write exactly one {language} synonym that is easier than that word.\n\
        Do not write anything else.\n\n\
        Sentence: {sentence}\n\n\
        Word: {word}\n\n\
        Synonym: "
      - "Your task is to make a text easier to read. \
        You will get a sentence and a difficult word from it. \
        Please reply with a single simpler {language} word of the same meaning, and with that word only.\n\n\
        Context: {sentence}\n\
        Difficult word: {word}\n\
        Simpler word: "
      - "Look at this sentence and at one of its words.\n\n\
        Text: {sentence}\n\
        Expression: {word}\n\n\
        Which easier {language} word means the same? Name just one, without any comment.\n\
        Replacement: "
  de:
    written_by: a language model
    revised_by: null
    wordings:
      - "Unten stehen ein Satz und ein Wort daraus.\n\
        Nenne genau ein deutsches Synonym, das einfacher ist als dieses Wort.\n\
        Schreibe sonst nichts.\n\n\
        Satz: {sentence}\n\n\
        Wort: {word}\n\n\
        Synonym: "
      - "Ihre Aufgabe ist es, einen Text leichter lesbar zu machen. \
        Sie erhalten einen Satz und ein schwieriges Wort daraus. \
        Bitte antworten Sie mit einem einzigen einfacheren deutschen Wort gleicher Bedeutung, und nur mit diesem Wort.\n\n\
        Kontext: {sentence}\n\
        Schwieriges Wort: {word}\n\
        Einfacheres Wort: "
      - "Sieh dir diesen Satz und eines seiner Wörter an.\n\n\
        Text: {sentence}\n\
        Ausdruck: {word}\n\n\
        Welches leichtere deutsche Wort bedeutet dasselbe? Gib nur eines an, ohne Kommentar.\n\
        Ersatz: "
  es:
    written_by: a language model
    revised_by: null
    wordings:
      - "A continuación aparecen una oración y una de sus palabras.\n\
        Escribe un solo sinónimo en español que sea más sencillo que esa palabra.\n\
        No escribas nada más.\n\n\
        Oración: {sentence}\n\n\
        Palabra: {word}\n\n\
        Sinónimo: "
      - "Su tarea es facilitar la lectura de un texto. \
        Recibirá una oración y una palabra difícil que aparece en ella. \
        Por favor, responda con una única palabra española más simple del mismo significado, y solo con esa palabra.\n\n\
        Contexto: {sentence}\n\
        Palabra difícil: {word}\n\
        Palabra más simple: "
      - "Fíjate en esta frase y en una de sus palabras.\n\n\
        Texto: {sentence}\n\
        Expresión: {word}\n\n\
        ¿Qué palabra más fácil del español significa lo mismo? Di solo una, sin comentarios.\n\
        Sustituto: "
  fr:
    written_by: a language model
    revised_by: null
    wordings:
      - "Voici une phrase et un mot qui en est tiré.\n\
        Donne un seul synonyme français qui soit plus simple que ce mot.\n\
        N'écris rien d'autre.\n\n\
        Phrase: {sentence}\n\n\
        Mot: {word}\n\n\
        Synonyme: "
      - "Votre tâche est de rendre un texte plus facile à lire. \
        Vous recevrez une phrase et un mot difficile qu'elle contient. \
        Veuillez répondre par un seul mot français plus simple et de même sens, et par ce mot uniquement.\n\n\
        Contexte: {sentence}\n\
        Mot difficile: {word}\n\
        Mot plus simple: "
      - "Regarde cette phrase et l'un de ses mots.\n\n\
        Texte: {sentence}\n\
        Expression: {word}\n\n\
        Quel mot français plus facile veut dire la même chose ? N'en cite qu'un, sans commentaire.\n\
        Remplacement: "
  ja:
    written_by: a language model
    revised_by: null
    wordings:
      - "以下に、文とその中の一語を示します。\n\
        その語よりやさしい日本語の同義語を一つだけ書いてください。\n\
        ほかには何も書かないでください。\n\n\
        文: {sentence}\n\n\
        単語: {word}\n\n\
        同義語: "
      - "あなたの仕事は、文章を読みやすくすることです。\
        これから文と、そこに含まれる難しい語をお渡しします。\
        同じ意味でより平易な日本語の語を一つ選び、その語のみをお答えください。\n\n\
        文脈: {sentence}\n\
        難しい語: {word}\n\
        平易な語: "
      - "次の文と、その中の言葉を一つ見よ。\n\n\
        本文: {sentence}\n\
        表現: {word}\n\n\
        同じ意味の、もっと簡単な日本語の言葉は何か。説明を付けず、一つだけ挙げよ。\n\
        言い換え: "
  zh:
    written_by: a language model
    revised_by: null
    wordings:
      - "下面是一个句子和其中的一个词。\n\
        请只写出一个比这个词更简单的中文同义词。\n\
        不要写任何其他内容。\n\n\
        句子: {sentence}\n\n\
        词语: {word}\n\n\
        同义词: "
      - "您的任务是让文本更容易阅读。\
        您将收到一句话以及其中的一个难词。\
        请用一个意思相同但更浅显的中文词作答，并且只回复这个词。\n\n\
        语境: {sentence}\n\
        难词: {word}\n\
        浅显的词: "
      - "看看这句话和里面的一个词。\n\n\
        文本: {sentence}\n\
        表达: {word}\n\n\
        哪个更好懂的中文词和它意思一样？只说一个，不加说明。\n\
        替换词: "
