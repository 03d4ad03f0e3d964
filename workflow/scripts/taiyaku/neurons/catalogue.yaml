# The named sets of text by language. Configs rely on these names: add sets, but never rename one or change
# its text. A file holds a sentence on each line, unless its set names another layout.
lang-neuron:
  licence: None stated, so it is downloaded and never bundled
  credit: Kojima, Okimura, Iwasawa, Yanaka and Matsuo (2024), github.com/kojima-takeshi188/lang_neuron
  layout: concept
  files:
    en:
      name: lang-neuron/en.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/en.json
    de:
      name: lang-neuron/de.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/de.json
    es:
      name: lang-neuron/es.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/es.json
    fr:
      name: lang-neuron/fr.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/fr.json
    zh:
      name: lang-neuron/zh.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/zh.json
    ja:
      name: lang-neuron/ja.json
      url: https://raw.githubusercontent.com/kojima-takeshi188/lang_neuron/5ce59ec66a6623d29d9dc1d27a4278733bd86656/assets/Language/sense/ja.json

language-samples:
  licence: CC BY-SA 4.0
  credit: FLORES-200 devtest, from NLLB Team et al. (2022), No Language Left Behind
  files:
    en:
      name: language-samples/eng.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/eng.devtest
      sha256: 612e9fbe87997617c0fa8fa8929654a4f49b728d96738112c2b86ef6a1d78d88
    de:
      name: language-samples/deu.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/deu.devtest
      sha256: 9a1bfa90d153fedb7ff80047f4a63d493998888eddb056e8a28e24592f26e5f2
    es:
      name: language-samples/spa.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/spa.devtest
      sha256: 40fcb836b49b0a461a14c00b8bce1f03113f8d2668132af424e74b2421d18ce9
    fr:
      name: language-samples/fra.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/fra.devtest
      sha256: 82f5b000db419ef9254eea7857cce82943b361090942f17ed696e3dce2944f42
    zh:
      name: language-samples/cmn_Hans.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/cmn_Hans.devtest
      sha256: b30158b1b76f7cee08530d8127a9769f4512597c7eefe97ae1ccf630d5b6e7fd
    ja:
      name: language-samples/jpn.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/jpn.devtest
      sha256: 36b8e392ae9404a20e8448c731d16d957ac1b94588d97fb691128ae706b63606
    id:
      name: language-samples/ind.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/ind.devtest
      sha256: af77d7b4eb6d45f667967dab331411ec417be3c0a133623d4f6c6b9b9d2a1118
    ko:
      name: language-samples/kor.devtest
      url: https://raw.githubusercontent.com/Helsinki-NLP/OPUS-MT-testsets/ac0f19c0be3cb4e0d9450fcb2d7a9847c4bdd180/testsets/flores200_dataset/devtest/kor.devtest
      sha256: 540972696230a56e888f1fbd04b7000135c436351f5e467f99ce67fdccd8df0f

# Line N says the same in every language.
demo:
  licence: MIT
  credit: Model-written for the demo, and not revised by native speakers
  sentences:
    en:
      - The train was late because of the heavy snow.
      - My sister grows tomatoes behind her house.
      - We waited for the rain to stop.
      - The museum is closed on Mondays.
      - He forgot his keys at the office again.
      - Children learn languages faster than adults.
      - This soup needs a little more salt.
      - The old bridge was repaired last summer.
      - She reads the newspaper every morning.
      - Nobody knew the answer to that question.
      - Prices have risen since the start of the year.
      - The doctor told me to drink more water.
      - A small boat crossed the lake at dawn.
      - Please close the window before you leave.
      - The meeting lasted longer than we expected.
      - Their dog sleeps under the kitchen table.
    de:
      - Der Zug hatte wegen des starken Schnees Verspätung.
      - Meine Schwester baut hinter ihrem Haus Tomaten an.
      - Wir warteten, bis der Regen aufhörte.
      - Das Museum ist montags geschlossen.
      - Er hat seine Schlüssel wieder im Büro vergessen.
      - Kinder lernen Sprachen schneller als Erwachsene.
      - Diese Suppe braucht etwas mehr Salz.
      - Die alte Brücke wurde letzten Sommer repariert.
      - Sie liest jeden Morgen die Zeitung.
      - Niemand wusste die Antwort auf diese Frage.
      - Die Preise sind seit Jahresbeginn gestiegen.
      - Die Ärztin riet mir, mehr Wasser zu trinken.
      - Ein kleines Boot überquerte im Morgengrauen den See.
      - Bitte schließ das Fenster, bevor du gehst.
      - Die Besprechung dauerte länger als erwartet.
      - Ihr Hund schläft unter dem Küchentisch.
    es:
      - El tren llegó tarde por la fuerte nevada.
      - Mi hermana cultiva tomates detrás de su casa.
      - Esperamos a que dejara de llover.
      - El museo cierra los lunes.
      - Volvió a olvidar las llaves en la oficina.
      - Los niños aprenden idiomas más rápido que los adultos.
      - A esta sopa le falta un poco de sal.
      - El viejo puente fue reparado el verano pasado.
      - Ella lee el periódico todas las mañanas.
      - Nadie sabía la respuesta a esa pregunta.
      - Los precios han subido desde principios de año.
      - La doctora me dijo que bebiera más agua.
      - Una pequeña barca cruzó el lago al amanecer.
      - Por favor, cierra la ventana antes de salir.
      - La reunión duró más de lo que esperábamos.
      - Su perro duerme debajo de la mesa de la cocina.
    fr:
      - Le train était en retard à cause de la neige.
      - Ma sœur cultive des tomates derrière sa maison.
      - Nous avons attendu que la pluie cesse.
      - Le musée est fermé le lundi.
      - Il a encore oublié ses clés au bureau.
      - Les enfants apprennent les langues plus vite que les adultes.
      - Cette soupe manque un peu de sel.
      - Le vieux pont a été réparé l'été dernier.
      - Elle lit le journal tous les matins.
      - Personne ne connaissait la réponse à cette question.
      - Les prix ont augmenté depuis le début de l'année.
      - Le médecin m'a dit de boire plus d'eau.
      - Une petite barque a traversé le lac à l'aube.
      - Ferme la fenêtre avant de partir, s'il te plaît.
      - La réunion a duré plus longtemps que prévu.
      - Leur chien dort sous la table de la cuisine.
    zh:
      - 火车因为大雪晚点了。
      - 我姐姐在她家后面种西红柿。
      - 我们一直等到雨停。
      - 博物馆星期一不开门。
      - 他又把钥匙忘在办公室了。
      - 孩子学语言比大人快。
      - 这个汤还要再加一点盐。
      - 那座老桥去年夏天修好了。
      - 她每天早上都看报纸。
      - 没有人知道那个问题的答案。
      - 今年年初以来物价上涨了。
      - 医生让我多喝水。
      - 一条小船在黎明时穿过了湖面。
      - 离开之前请把窗户关上。
      - 会议比我们预想的要长。
      - 他们家的狗睡在厨房的桌子下面。
    ja:
      - 大雪のため電車が遅れました。
      - 姉は家の裏でトマトを育てています。
      - 私たちは雨がやむのを待ちました。
      - 博物館は月曜日が休みです。
      - 彼はまた会社に鍵を忘れました。
      - 子どもは大人より早く言葉を覚えます。
      - このスープにはもう少し塩が必要です。
      - 古い橋は去年の夏に修理されました。
      - 彼女は毎朝新聞を読みます。
      - その質問の答えは誰も知りませんでした。
      - 年の初めから物価が上がっています。
      - 医者にもっと水を飲むように言われました。
      - 夜明けに小さな舟が湖を渡りました。
      - 出かける前に窓を閉めてください。
      - 会議は思ったより長くかかりました。
      - あの家の犬は台所の机の下で寝ます。
