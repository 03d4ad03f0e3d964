# Model-written from `content`, and not revised by a native speaker. They are not the authors' texts.
# To revise them, copy this file and name the copy as the task's `prompt_file`.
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
