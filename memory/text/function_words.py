"""The function words of languages other than English, which a query is searched without.

The published lists also hold words such as "day", "work" and "house", which a search needs.
"""

_SPACED = {
    "ar": """
        في من على إلى الى عن مع هل ما ماذا متى أين اين كيف لماذا كم أي اي هو هي هم نحن أنا أنت
        هذا هذه ذلك تلك الذي التي الذين أن ان إن لا لم لن ليس قد كان كانت يكون يتم أو او ثم لكن
        كل بعض عند بعد قبل بين حتى إذا اذا لنا لدينا يجب يمكن يمكنني أستطيع هناك و
    """,
    "bg": """
        и в във на с със за от до по при че се си е са съм сме беше ще да не ли кой коя кое кои
        какво какъв каква как кога къде защо колко това този тази тези ние ни нас аз или но има
        трябва може
    """,
    "ca": """
        el la els les un una de del dels a al als en amb per i o que què qui com quan on quin
        quina quant és són hi ha es no si ens nostre nostra cal
    """,
    "cs": """
        a i v ve na s se z ze k o u do od po pro za je jsou jsme byl byla bylo bude by to ten ta
        co kdo kde kdy jak proč kolik který která které jaký jaká jaké že ne nebo ale si náš
        naše má máme musí
    """,
    "da": """
        og i på til af med for fra om en et den det de er var har vi jeg du ikke at som der hvad
        hvem hvor hvornår hvordan hvorfor hvilken hvilke kan skal vores eller men bliver
    """,
    "de": """
        der die das den dem des ein eine einen einem einer eines und oder aber nicht kein keine
        ist sind war waren wird werden wurde wurden sein hat haben hatte kann können muss müssen
        soll sollen darf dürfen ich du er sie es wir ihr man mich mir uns sich mein meine meinen
        unser unsere unseren in im am an auf aus bei beim mit nach von vom vor zu zum zur für
        über um als wie was wer wen wem wo wann warum wieso wohin woher welche welcher welches
        welchen welchem dass wenn weil auch noch nur so da diese dieser dieses gibt viel viele
    """,
    "el": """
        ο η το οι τα του της των τον την τη τους τις ένα ένας μια μία ενός μιας και κι ή αλλά
        δεν μη μην να θα σε στο στη στην στον στα στις στους με για από ως που πού πώς πως πότε
        τι ποιος ποια ποιο ποιοι ποιες ποιον πόσο πόσα πόσες πόσοι γιατί είναι ήταν έχει έχουν
        έχουμε μας μου σας σου αυτό αυτή αυτός αν ότι πρέπει μπορώ μπορεί μπορούμε γίνεται κάνει
    """,
    "es": """
        el la los las lo un una unos unas de del a al en con por para sin sobre y e o u pero que
        qué quién quien quiénes cómo como cuándo cuando dónde donde cuál cual cuáles cuánto
        cuánta cuántos cuántas es son era fue ser está están hay ha han hemos se no sí si me mi
        mis nos su sus nuestro nuestra nuestros nuestras este esta esto le les más muy puede
        puedo podemos debe tiene tienen tenemos hace
    """,
    "fa": """
        و در به از که را با برای این آن است هست هستند بود شد می شود ما من چه چی کی کجا کجاست چرا
        چگونه چطور چند کدام آیا یا هم تا باید یک چیست ها های
    """,
    "fi": """
        ja tai on ovat oli ei että se ne me minä mikä mitä missä mistä mihin milloin miksi miten
        kuinka kuka kenen meidän meillä tämä kun jos myös onko voi pitää
    """,
    "fr": """
        le la les un une des du de au aux à en dans sur sous par pour avec sans chez et ou mais
        que qui quoi où quand comment pourquoi combien quel quelle quels quelles est sont était
        été être sera a ont avons avoir il elle ils elles on je nous vous se ce cet cette ces ne
        pas y t mon ma mes son sa ses notre nos leur leurs si plus peut puis faut doit fait
    """,
    "he": """
        של את על עם אל מה מי מתי איפה היכן איך כיצד למה מדוע כמה איזה איזו אילו האם לאן יש אין
        הוא היא הם הן אני אנחנו זה זאת זו לא כן או אבל גם כל אם כי לפי היה יהיה שלנו שלי לנו
        צריך אפשר
    """,
    "hi": """
        का की के को में से पर ने और या है हैं था थी थे हो होता होती होते होगा होगी क्या कब कहाँ
        कहां कौन किस किसे किसके किसने कैसे क्यों कितना कितनी कितने यह वह ये वे हम मैं हमारा
        हमारी हमारे नहीं भी तो ही लिए एक सी सा कर करता करती करते करें जाता जाती जाते सकते सकता
        चाहिए गया गई
    """,
    "hu": """
        a az egy és vagy de nem is van vannak volt lesz hogy mi mit ki hol hova mikor miért
        hogyan melyik milyen mennyi hány ez ezt meg kell lehet
    """,
    "id": """
        yang dan di ke dari untuk dengan pada ini itu adalah ada tidak kita kami saya apa apakah
        siapa kapan mana bagaimana mengapa kenapa berapa atau akan sudah bisa harus oleh
    """,
    "it": """
        il lo la i gli le un uno una di del dello della dei degli delle a al alla ai alle da dal
        dalla in nel nella nei con su sul sulla per e o ma che chi cosa come quando dove perché
        quale quali qual quanto quanti quante è sono era ha hanno abbiamo si ci non mi nostro
        nostra questo questa più può posso deve viene vengono
    """,
    "nl": """
        de het een en of maar niet geen is zijn was wordt worden werd heeft hebben kan kunnen
        moet moeten mag ik je we wij ze er ons onze mijn in op aan bij met naar van voor om te
        uit over dat die dit deze wat wie waar wanneer waarom hoe hoeveel welke welk als ook
    """,
    "no": """
        og i på til av med for fra om en et den det de er var har vi jeg du ikke at å som hva
        hvem hvor når hvordan hvorfor hvilken hvilke kan skal må vår våre eller men blir
    """,
    "pl": """
        i a o w we z ze na do od po za u dla przy przez się nie czy to ten ta te jest są był
        była było będzie być ma mamy mają co czym kto kogo komu gdzie kiedy jak jaki jaka jakie
        dlaczego ile który która które że lub albo ale my ja mi mój nam nas nasz nasza nasze
        można trzeba
    """,
    "pt": """
        o a os as um uma uns umas de do da dos das em no na nos nas ao aos à por pelo pela para
        com sem sobre e ou mas que quê quem como quando onde qual quais quanto quanta quantos
        quantas é são era foi ser está estão há tem têm temos se não eu nós meu minha seu sua
        nosso nossa este esta isso mais pode posso podemos deve fica ficam
    """,
    "ro": """
        și si în in la de pe cu din pentru un o unei unui al a ale ce cine care unde când cum
        cât câte este e sunt fost se nu să sau dar noi nostru noastră are avem trebuie
    """,
    "ru": """
        и в во на с со к ко у о об от до по из за для при про без над под а но или не ни ли же
        бы что чем чего кто кого кому где куда откуда когда как почему зачем сколько какой какая
        какое какие каком какую каких каким который которая которые это этот эта эти то тот я мы
        вы ты он она оно они мне меня нам нас наш наша наше наши нашей нашего его её ее их есть
        был была было были будет быть можно нужно надо должен должны ещё еще уже так там тут
        если чтобы
    """,
    "sv": """
        och i på till av med för från om en ett den det de är var har vi jag du inte att som vad
        vem när hur varför vilken vilket vilka kan ska måste vår våra eller men finns
    """,
    "tr": """
        ve veya ile ama bir bu şu o da de mi mı mu mü ne neden niye nasıl nerede nereye nereden
        neyi neye neyle nedir kim kimin kimde kime kimdir hangi kaç kaçta zaman kadar için gibi
        var yok biz ben bizim benim değil en çok daha her
    """,
    "uk": """
        і й та в у на з із зі до від по за для при про а але або не чи що хто кого де куди коли
        як чому навіщо скільки який яка яке які якому це цей ця ці я ми ви він вона вони нам нас
        наш наша наші є був була було буде можна треба
    """,
    "vi": """
        là của và có không được cho ở trong với các những một này đó gì nào đâu ai khi sao bao
        nhiêu chúng tôi ta thì đã sẽ để
    """,
}
FUNCTION_WORDS = {language: frozenset(words.split()) for language, words in _SPACED.items()}

# "What happened?" and "what did we do?", in the languages whose dates are read.
WHAT_HAPPENED = """
    passiert passierte geschah geschehen los gemacht neues jahr
    συνέβη έγινε κάναμε
    pasó pasado ocurrió sucedió hicimos año
    passé arrivé est-il s'est-il qu'est-ce s'est avons-nous qu'avons-nous année
    terjadi lakukan tanggal tahun
    successo accaduto fatto anno
    gebeurde gebeurd gedaan jaar
    stało wydarzyło działo zrobiliśmy roku
    aconteceu ocorreu houve fizemos dia ano
    întâmplat făcut s-a am anul
    произошло случилось происходило сделали делали нового года году г
    hände hänt gjorde år
    oldu neler yaptık tarihinde
    сталося відбулося зробили року році р
    发生了 發生了 事 做了 何がありましたか 何があった に何が起きましたか に何がありましたか
"""

# Chinese, Japanese and Thai have no spaces, so these are cut out wherever they stand.
UNSPACED = """
    为什么 什么时候 什么 怎么样 怎么 如何 哪里 哪个 哪些 哪儿 多少 多久 是否 可以 需要 应该 我们
    你们 他们 这个 那个 為什麼 什麼 怎麼 哪裡 我們 的 了 吗 嗎 呢 吧 是 在 谁 誰 哪 几 何
    เมื่อไหร่ เมื่อไร อย่างไร ยังไง เท่าไหร่ เท่าไร แค่ไหน หรือเปล่า หรือไม่ ที่ไหน ทำไม อะไร
    ใคร ไหน ไหม ครับ ค่ะ ต้อง เป็น อยู่ ของ และ หรือ เรา ได้ ที่ การ กี่
""".split()  # noqa: SIM905
KOREAN = """
    무엇 뭐 뭔가요 누가 누구 언제 어디 어떻게 어떤 왜 얼마 얼마나 몇 무슨 우리 저희 그 이 수 것
    있나요 하나요 되나요
""".split()  # noqa: SIM905
KOREAN_ENDINGS = """
    은 는 이 가 을 를 의 에 에서 에게 로 으로 와 과 도 인가요 입니까 하나요 되나요 합니까 나요
    습니까 예요
""".split()  # noqa: SIM905
