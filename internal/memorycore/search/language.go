package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/blevesearch/bleve/v2/analysis"
	// Each of these registers its filters under the names that filtersOf gives.
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ar"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/bg"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ca"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ckb"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/cs"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/da"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/de"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/el"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/en"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/es"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/eu"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/fa"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/fi"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/fr"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ga"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/gl"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/hi"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/hr"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/hu"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/hy"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/id"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/it"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/nl"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/no"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/pl"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/pt"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ro"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/ru"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/sv"
	_ "github.com/blevesearch/bleve/v2/analysis/lang/tr"
	"github.com/blevesearch/bleve/v2/registry"

	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
)

// Language is a key of filtersOf. The zero Language is English.
type Language string

const english Language = "en"

func (l Language) code() Language { return cmp.Or(l, english) }

// filtersOf names, for each language that the library knows, the filters that make a term of a word in lower case.
// They are those of its analysers, except that English has the newer of Porter's two stemmers.
var filtersOf = map[Language]string{
	"ar":  "stop_ar normalize_ar stemmer_ar",
	"ckb": "normalize_ckb stop_ckb stemmer_ckb",
	"da":  "stop_da stemmer_da_snowball",
	"de":  "stop_de normalize_de stemmer_de_light",
	"en":  "stop_en stemmer_en_snowball",
	"es":  "normalize_es stop_es stemmer_es_light",
	"fa":  "normalize_ar normalize_fa stop_fa",
	"fi":  "stop_fi stemmer_fi_snowball",
	"fr":  "stop_fr stemmer_fr_light",
	"hi":  "normalize_in normalize_hi stop_hi stemmer_hi",
	"hr":  "stop_hr hr_suffix_transformation_filter stemmer_hr",
	"hu":  "stop_hu stemmer_hu_snowball",
	"it":  "stop_it stemmer_it_light",
	"nl":  "stop_nl stemmer_nl_snowball",
	"no":  "stop_no stemmer_no_snowball",
	"pl":  "stop_pl stemmer_pl",
	"pt":  "stop_pt stemmer_pt_light",
	"ro":  "stop_ro stemmer_ro_snowball",
	"ru":  "stop_ru stemmer_ru_snowball",
	"sv":  "stop_sv stemmer_sv_snowball",
	// One pass makes liman of limanında, but lima of liman.
	"tr": "apostrophe stop_tr stemmer_tr_snowball stemmer_tr_snowball",
	// The library has no stemmer for these.
	"bg": "stop_bg", "ca": "elision_ca stop_ca", "cs": "stop_cs", "el": "stop_el", "eu": "stop_eu",
	"ga": "elision_ga stop_ga", "gl": "stop_gl", "hy": "stop_hy", "id": "stop_id",
	// Their scripts match by pairs of characters in every language.
	"ja": "", "ko": "", "zh": "",
}

// everyLanguage comes before a language's own filters, since few entities hold one language alone.
const everyLanguage = "possessive_en elision_fr elision_it "

// parseLanguage takes a code in any case, and ignores a region after it, as in pt-BR.
func parseLanguage(code string) (Language, error) {
	const maxBytes = 35
	base, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(code), "_", "-"), "-")
	if base == "nb" || base == "nn" { // YAML reads a bare no as false.
		base = "no"
	}
	if _, known := filtersOf[Language(base)]; code != "" && !known || len(code) > maxBytes {
		return "", refusal.Invalid("", "must be one of %s", slices.Sorted(maps.Keys(filtersOf)))
	}
	return Language(base).code(), nil
}

// library makes each filter when it is first needed, which for Polish takes megabytes.
var library = sync.OnceValue(registry.NewCache)

func (l Language) filters() (filters []analysis.TokenFilter) {
	for name := range strings.FieldsSeq(everyLanguage + filtersOf[l.code()]) {
		filter, err := library().TokenFilterNamed(name)
		if err != nil {
			panic(err) // The names are fixed, and a test loads them all.
		}
		filters = append(filters, filter)
	}
	return filters
}
