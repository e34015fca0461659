import numpy as np
import pytest

from dlda_jax._text.language import LANGUAGES, detect_languages, function_words
from dlda_jax._text.rules import RULES
from dlda_jax._text.stems import fold
from dlda_jax._text.tokenizer import Tokenizer, normalize
from dlda_jax._text.vectorizer import Vocabulary, choose_vocabulary, count_forms, extend_vocabulary

# A complaint in each language. The words that must count are starred.
SENTENCES = {
    "arabic": "أنا لا *أعرف لماذا هذا *الحساب في *البنك مع كل *الوقت الذي كان على *العمل",
    "bulgarian": "Не мога да *вляза, защото това *време за *работа ще бъде след един *час",
    "catalan": "No puc *usar el meu *compte perquè aquesta *feina és amb els altres",
    "chinese": "我们 *账户 为什么 没有 *付款 因为 这个 *系统 已经 *关闭",
    "czech": "Proč není můj *účet ve *škole, když jsem tam byl před *prací",
    "danish": "Hvorfor er mit *kort ikke blevet *sendt til mig efter noget af *ugen",
    "dutch": "Waarom is mijn *rekening niet bij het *werk, want ik heb geen *geld",
    "english": "Why is the *bill for my *computer not in this *system at *work",
    "finnish": "Miksi minun *tili ei ole *auki, vaikka tämä *asia on jo *valmis",
    "french": "Pourquoi je ne peux pas *voir la *valeur de mon *compte dans cet *essai",
    "german": "Warum ist mein *Konto nicht für die *Arbeit in diesem *Jahr *frei",
    "greek": "Γιατί δεν μπορώ να *δω την *κάρτα ΜΟΥ ΑΠΟ το *σπίτι και τη *δουλειά",
    "gujarati": "મારું *ખાતું કેમ *બંધ છે અને મને આ *માહિતી માટે કોઈ *જવાબ નથી",
    "hebrew": "למה אני לא יכול *לפתוח את *החשבון שלי אם יש לי *כסף",
    "hindi": "मेरा *खाता क्यों *बंद है और मुझे इस *घर के लिए *पैसा नहीं *मिला",
    "hungarian": "Miért nem *működik az *új *számla, ha ez már csak egy *nap volt",
    "indonesian": "Saya tidak bisa *membuka *akun karena *hal itu saja belum *selesai",
    "italian": "Perché non posso *usare il mio *conto per questo *lavoro della *casa",
    "japanese": "この *配送 は まだ *到着 して いません。なぜ *料金 が *必要 ですか",
    "korean": "저는 왜 *배송 그리고 *환불 아직 없어요 너무 *혼자 있어요",
    "malaysian": "Saya tidak boleh *membuka *akaun kerana tiada *wang daripada *bank sahaja",
    "norwegian": "Hvorfor er *kortet mitt ikke blitt *sendt til meg etter noe av *uken",
    "persian": "چرا من نمی‌توانم از این *حساب برای *کار خود در *خانه *استفاده کنم",
    "polish": "Dlaczego nie mogę *otworzyć mojego *konta, które jest od *lat przy *pracy",
    "portuguese": "Não posso *usar minha *conta porque uma *parte do *trabalho foi para você",
    "romanian": "De ce nu pot *folosi *contul meu şi acest *card pentru *timp",
    "russian": "Почему я не могу *открыть мой *счёт, если это *время ещё для *работы",
    "slovak": "Prečo nie je môj *účet vo *firme, keď som tam bol pred *prácou",
    "spanish": "No puedo *usar mi *cuenta porque el *valor del *trabajo es muy *alto",
    "swedish": "Varför har jag inte *fått mitt *stora *kort och vad är det för *dag",
    "turkish": "Bu *hesap neden benim için *açık değil ve *yüz *lira VAR MI",
    "ukrainian": "Чому я не можу *відкрити мій *рахунок, якщо цей *час ще для *роботи",
    "vietnamese": "Tại sao tôi không *mở được *thẻ của mình khi đã có *tiền",
}
ENGLISH = ["My car is in the garage", "The son of my friend has a car", "What did my son do there"]
FRENCH = [
    "Je ne peux pas payer car la banque est fermée",
    "Il a perdu son chien dans la rue",
    "Elle est avec son chat car il est malade",
]


def choose(texts, **options):
    vocabulary = choose_vocabulary(count_forms(texts, Tokenizer()), len(texts), **options)
    return Vocabulary.from_dict(vocabulary.to_dict())


def counted(vocabulary, text):
    return set(vocabulary.words[vocabulary.count(count_forms([text], Tokenizer())).indices])


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_language_is_found_and_keeps_its_subjects(language):
    text = SENTENCES[language].replace("*", "")
    forms = count_forms([text], Tokenizer()).forms
    assert detect_languages(
        forms, np.full(len(forms), 1 / len(forms)), function_words(), RULES
    ) == (language,)
    starred = " ".join(word for word in SENTENCES[language].split() if "*" in word)
    # Single characters of Chinese function words are left in.
    vocabulary = choose([text])
    words = (word for word in " ".join(vocabulary.words).split() if len(word) > 1)
    kept = {word for word in words if not vocabulary.is_opposite(word)}
    assert kept == {word for word in Tokenizer()(starred) if len(word) > 1}


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"chinese", "japanese"}))
def test_every_stop_word_is_one_token(language):
    for word in function_words()[language]:
        assert [fold(token, RULES) for token in Tokenizer()(word)] == [normalize(word)]


def test_one_language_spares_the_nouns_of_another():
    vocabulary = choose(ENGLISH + FRENCH)
    assert counted(vocabulary, ENGLISH[1]) == {"son", "friend", "car"}
    assert counted(vocabulary, FRENCH[2]) == {"chat", "malade"}
    assert counted(vocabulary, "car") == counted(vocabulary, "my car") == {"car"}
    assert counted(vocabulary, "le chat") == {"chat"}
    assert counted(vocabulary, "") == set()


STRAYS = {
    "spanish": ["la app es muy lenta", "pero el pago fue muy malo", "lo que pasa con los pagos"],
    "romanized hindi": ["app bahut accha hai", "ye app hi slow hai", "paisa kab aur kaise aaye ho"],
    "arabic": ["هذا التطبيق في غاية السوء", "كان الدفع على الهاتف", "من أجل هذا الدفع"],
}
REVIEWS = [f"the app is slow and it has bug{number} for me" for number in range(100)]


@pytest.mark.parametrize("at_first", [True, False])
def test_a_few_texts_in_other_languages_lose_their_stop_words(at_first):
    strays = [text for texts in STRAYS.values() for text in texts]
    vocabulary = choose(REVIEWS + strays * at_first)
    vocabulary = extend_vocabulary(vocabulary, count_forms(REVIEWS + strays, Tokenizer()))
    assert set(vocabulary.stop_lists) == {"english", *STRAYS}
    assert counted(vocabulary, strays[0]) == {"app", "lenta"}
    assert counted(vocabulary, strays[4]) == {"app", "slow"}
    assert counted(vocabulary, strays[7]) == {"الدفع", "الهاتف"}


def test_foreign_names_are_no_language():
    names = ["Los Angeles to Las Vegas", "El Paso", "van der Waals"]
    assert choose(REVIEWS + names * 9).stop_lists is None


@pytest.mark.parametrize(
    ("forms", "options"),
    [
        ("FIRIN fırın Fırın", {}),
        ("FIRIN fırın", {"stem": False}),
        ("ALARMLARI alarmları alarm", {"language": "turkish"}),
        ("İSTASYON istasyon", {"language": "turkish"}),
        ("ΚΑΡΤΑ κάρτα", {"stem": False}),
        ("배송이 배송은 배송 배송에서는 배송해주세요", {}),
        ("고양이 고양이가 고양이를", {}),
        ("돈 돈이 돈을", {}),
        ("iPhone iPhone을", {"language": "korean"}),
    ],
)
def test_forms_of_one_word_share_a_column(forms, options):
    assert len(choose(forms.split(), **options).words) == 1


def test_korean_nouns_that_end_like_particles_stay_apart():
    assert len(choose(["문의 문 사과 사 속도 속 나이"]).words) == 7
