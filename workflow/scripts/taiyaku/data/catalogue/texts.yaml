# The named sets of text by language. Configs rely on these names: add sets, but never rename one or change
# its text. A file holds a sentence on each line, unless its set names another layout.
lang-neuron:
  licence: None stated, so it is downloaded and never bundled
  credit: Kojima, Okimura, Iwasawa, Yanaka and Matsuo (2024), github.com/kojima-takeshi188/lang_neuron
  layout: concept
  files:
    en: lang-neuron/en.json
    de: lang-neuron/de.json
    es: lang-neuron/es.json
    fr: lang-neuron/fr.json
    zh: lang-neuron/zh.json
    ja: lang-neuron/ja.json

language-samples:
  licence: CC BY-SA 4.0
  credit: FLORES-200 devtest, from NLLB Team et al. (2022), No Language Left Behind
  files:
    en: language-samples/eng.devtest
    de: language-samples/deu.devtest
    es: language-samples/spa.devtest
    fr: language-samples/fra.devtest
    zh: language-samples/cmn_Hans.devtest
    ja: language-samples/jpn.devtest
    id: language-samples/ind.devtest
    ko: language-samples/kor.devtest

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
