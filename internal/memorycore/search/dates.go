package search

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/goodsign/monday"
	"golang.org/x/text/unicode/norm"
)

// date is as much of a date as is known. The rest is 0.
type date struct{ year, month, day int }

func dateOf(t time.Time) date {
	if t.IsZero() {
		return date{}
	}
	year, month, day := t.UTC().Date()
	return date{year, int(month), day}
}

// terms has one for the year, one for the month and one for the day of that month. No word starts as they do.
// So an entry of 8 May 2023 matches that date best, and "May 2023" or "8 May" in part.
func (d date) terms() (year string, within []string) {
	if d.year > 0 {
		year = "@y" + strconv.Itoa(d.year)
	}
	if d.month >= 1 && d.month <= 12 {
		within = append(within, "@m"+strconv.Itoa(d.month))
		if d.day >= 1 && d.day <= 31 {
			within = append(within, fmt.Sprintf("@d%d-%d", d.month, d.day))
		}
	}
	return year, within
}

var (
	// yearFirst matches 2023-05-08, 2023/5, 2023年5月8日 and 5월 8일.
	yearFirst = regexp.MustCompile(`\b(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?:\b|T)|(\d\d?) ?[月월] ?(?:(\d\d?) ?[日号일])?`)
	// yearLast matches 8.5.2023, 5/8/23, 08-05-2023 and 05/2023.
	yearLast = regexp.MustCompile(`\b(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b|\b(\d\d?)[/.](\d{4})\b`)
	// dateWord is a word, or a number with an ending such as that of 8th or 1er.
	dateWord = regexp.MustCompile(`(\d+)\pL{0,3}|[\pL\pM]+`)
)

// datesIn finds the dates that a query mentions, in digits, in English or in the language.
func (l Language) datesIn(query string) []date {
	query = norm.NFKC.String(query)
	return append(numericDates(query), l.spelledDates(query)...)
}

// number is 0 for an empty text.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func numericDates(query string) (dates []date) {
	for _, m := range yearFirst.FindAllStringSubmatch(query, -1) {
		dates = append(dates, date{number(m[1]), number(m[2] + m[4]), number(m[3] + m[5])})
	}
	for _, m := range yearLast.FindAllStringSubmatch(query, -1) {
		first, second, year := number(m[1]), number(m[3]+m[5]), number(m[4]+m[6])
		if year < 100 {
			year += 2000
		}
		dates = append(dates, date{year, second, first})
		if m[2] == "/" || m[2] == "-" { // In the United States the month comes first.
			dates = append(dates, date{year, first, second})
		}
	}
	return dates
}

// spelledDates finds years, and the names of months with the day before or after them.
func (l Language) spelledDates(query string) (dates []date) {
	words := slices.DeleteFunc(dateWord.FindAllStringSubmatch(query, -1), func(word []string) bool {
		return slices.Contains([]string{"of", "the", "de"}, strings.ToLower(word[0]))
	})
	numberAt := func(i, lowest, highest int) int {
		if i < 0 || i >= len(words) || number(words[i][1]) < lowest || number(words[i][1]) > highest {
			return 0
		}
		return number(words[i][1])
	}
	for i, word := range words {
		dates = append(dates, date{year: numberAt(i, 1900, 2199)})
		name, isMonth := monthNames()[l.code()][withoutMarks(strings.ToLower(word[0]))]
		d := date{numberAt(i+1, 1900, 2199), name.month, numberAt(i-1, 1, 31)}
		if d.day == 0 {
			d.day = numberAt(i+1, 1, 31)
		}
		// "In May" is a date, and "May I" and "it may" are not.
		isProper := i > 0 && strings.ContainsFunc(word[0], unicode.IsUpper) ||
			i > 0 && strings.EqualFold(words[i-1][0], "in") || len(words) == 1
		if isMonth && (d.year+d.day > 0 || !name.short && (!name.verb || isProper)) {
			dates = append(dates, d)
		}
	}
	return dates
}

// monthName is one way to write a month. A short one, or one that is a verb too, needs more to count as a date.
type monthName struct {
	month       int
	short, verb bool
}

// monthNames has the names in each Language, with the English ones.
var monthNames = sync.OnceValue(func() map[Language]map[string]monthName {
	all := map[Language]map[string]monthName{}
	for language := range filtersOf {
		names := map[string]monthName{"sept": {month: 9, short: true}}
		for _, locale := range slices.Sorted(slices.Values(monday.ListLocales())) {
			if own, _ := parseLanguage(string(locale)); own == language {
				addMonthNames(names, locale)
			}
		}
		addMonthNames(names, monday.LocaleEnUS)
		all[language] = names
	}
	return all
})

// addMonthNames takes the form that follows a day too, which differs in languages such as Russian.
func addMonthNames(names map[string]monthName, locale monday.Locale) {
	for month := time.January; month <= time.December; month++ {
		for _, layout := range []string{"Jan", "January", "2 January"} {
			written := monday.Format(time.Date(2000, month, 1, 0, 0, 0, 0, time.UTC), layout, locale)
			name := withoutMarks(strings.ToLower(strings.Trim(written, "1 .")))
			if _, known := names[name]; !known || layout != "Jan" {
				names[name] = monthName{int(month), layout == "Jan", name == "may" || name == "march"}
			}
		}
	}
}
