package view_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/jsontree"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/render"
	"github.com/mnemo-operator/mnemo/internal/memorycore/tokens"
	"github.com/mnemo-operator/mnemo/internal/memorycore/transcript"
	"github.com/mnemo-operator/mnemo/internal/memorycore/view"
	"github.com/mnemo-operator/mnemo/internal/testing/corpus"
	"github.com/mnemo-operator/mnemo/internal/testing/requests"
)

// These tests take a sample of their cases, and `make test-long` takes them all.
var everything = os.Getenv("MNEMO_TEST_LONG") != ""

func sampled(n, oneIn int) bool { return everything || n%oneIn == 0 }

// window captures a transcript, and returns false if the View is rightly too large.
func window(t *testing.T, source *talk, rule v1alpha1.Select, budget *v1alpha1.Budget) (v1alpha1.Capture, bool) {
	t.Helper()
	spec := v1alpha1.ViewSpec{Budget: budget, Sources: []v1alpha1.ViewSource{{Name: "s", Transcript: &v1alpha1.SourceReference{Name: "x"}, Select: &rule}}}
	captured, err := view.Assemble(&v1alpha1.View{Spec: spec}, []view.Source{source}, view.Options{})
	if err != nil && !refusal.Is(err, v1alpha1.ReasonTooLarge) {
		t.Fatal(err)
	}
	return captured, err == nil
}

func renderAs(t *testing.T, format v1alpha1.Format, c v1alpha1.Capture, options render.Options) render.Prompt {
	t.Helper()
	var entries []render.Entry
	for _, entry := range c.Entries {
		item, err := view.ItemOf(entry)
		if err != nil {
			t.Fatal(err)
		}
		entries = append(entries, render.Entry{Source: entry.Source, Key: entry.Key, Message: &item.Message.Message, Clipped: entry.Clipped})
	}
	prompt, err := render.Request(format, entries, options)
	if err != nil {
		t.Fatal(err)
	}
	return prompt
}

func messagesOf(format v1alpha1.Format, prompt render.Prompt) (messages []v1alpha1.Message) {
	for _, text := range prompt.Messages {
		messages = append(messages, v1alpha1.Message{Format: format, JSON: string(text)})
	}
	return messages
}

// inEveryFormat returns each recorded conversation as it is, and as it would be stored in the three other formats.
func inEveryFormat(t *testing.T) (chats []corpus.Chat) {
	for _, chat := range corpus.Chats(t) {
		all, _ := window(t, talkOf(chat.Messages...), v1alpha1.Select{All: true}, nil)
		chats = append(chats, chat)
		for _, format := range transcript.Formats {
			if format != chat.Format {
				converted := messagesOf(format, renderAs(t, format, all, render.Options{SystemInPlace: true}))
				chats = append(chats, corpus.Chat{Name: chat.Name + " as " + string(format), Format: format, Messages: converted})
			}
		}
	}
	return chats
}

// checkWindow renders a window in every format, and returns the number of requests.
func checkWindow(t *testing.T, name string, chat corpus.Chat, rule v1alpha1.Select, budget *v1alpha1.Budget) int {
	t.Helper()
	c, fits := window(t, talkOf(chat.Messages...), rule, budget)
	if !fits {
		return 0
	}
	for _, format := range transcript.Formats {
		prompt := renderAs(t, format, c, render.Options{})
		requests.Check(t, fmt.Sprintf("%s, %s", chat.Name, name), format, prompt.Body(format))
		if budget == nil || format != chat.Format {
			continue
		}
		counted := 0
		for _, m := range messagesOf(format, renderAs(t, format, c, render.Options{SystemInPlace: true})) {
			counted += tokens.Message(m)
		}
		onlyOpener := len(prompt.Messages) == 1 && strings.Contains(string(prompt.Messages[0]), render.Opener)
		if c.Tokens > budget.Tokens || int64(counted) > c.Tokens && !onlyOpener {
			t.Fatalf("%s, %s: the request has %d tokens, and the capture %d of %d", chat.Name, name, counted, c.Tokens, budget.Tokens)
		}
	}
	return len(transcript.Formats)
}

// checkWindows tries every last, and a sweep of budgets with and without clipping and shaping.
func checkWindows(t *testing.T, chat corpus.Chat, n, oneIn int) (count int) {
	t.Helper()
	for last := 1; last <= len(chat.Messages); last++ {
		if last == len(chat.Messages) || sampled(n+last, oneIn) {
			count += checkWindow(t, fmt.Sprint("last ", last), chat, v1alpha1.Select{Last: new(int32(last))}, nil)
		}
	}
	all, _ := window(t, talkOf(chat.Messages...), v1alpha1.Select{All: true}, &v1alpha1.Budget{Tokens: 1 << 30})
	for step, size := 0, all.Tokens; size > 8; step, size = step+1, size*2/3 {
		if sampled(n+step, oneIn) {
			budget := &v1alpha1.Budget{Tokens: size, MaxEntryTokens: []int32{0, 40, 0, 300}[(n/4+step)%4]}
			rule := v1alpha1.Select{All: true, StartOnUser: step%3 == 1, KeepSystem: step%5 == 1}
			count += checkWindow(t, fmt.Sprintf("%+v", *budget), chat, rule, budget)
		}
	}
	return count
}

func TestEveryWindowOfARealConversationKeepsEveryProvidersRules(t *testing.T) {
	t.Parallel()
	count := 0
	for n, chat := range inEveryFormat(t) {
		if len(chat.Messages) < 10 || sampled(n, 9) {
			count += checkWindows(t, chat, n, 1+len(chat.Messages)/4)
		}
	}
	t.Log(count, "requests")
}

func TestATidyConversationComesOutAsItIsStored(t *testing.T) {
	t.Parallel()
	for _, chat := range inEveryFormat(t) {
		all, _ := window(t, talkOf(chat.Messages...), v1alpha1.Select{All: true}, nil)
		prompt := renderAs(t, chat.Format, all, render.Options{SystemInPlace: true})
		if got := messagesOf(chat.Format, prompt); !slices.Equal(got, chat.Messages) || len(prompt.Repairs) > 0 {
			t.Errorf("%s changed, with the repairs %v", chat.Name, prompt.Repairs)
		}
	}
}

// speech lists the words of a conversation's text, calls and results, and its images, which no format changes.
func speech(messages []v1alpha1.Message) (said []string) {
	for _, m := range messages {
		for _, part := range transcript.Derive(m).Parts {
			switch part.Kind {
			case transcript.PartText, transcript.PartCall:
				said = append(said, strings.Fields(part.Text)...)
			case transcript.PartResult, transcript.PartImage, transcript.PartFile:
				said = append(said, string(part.Kind))
			}
		}
	}
	return slices.DeleteFunc(said, func(word string) bool { return word == render.Opener })
}

func TestAConversionLosesNothingThatItDoesNotList(t *testing.T) {
	t.Parallel()
	whole := 0
	for _, chat := range corpus.Chats(t) {
		all, _ := window(t, talkOf(chat.Messages...), v1alpha1.Select{All: true}, nil)
		for _, format := range transcript.Formats {
			prompt := renderAs(t, format, all, render.Options{SystemInPlace: true})
			if slices.ContainsFunc(prompt.Repairs, func(r render.Repair) bool { return r.Action == render.LeftOut }) {
				continue
			}
			whole++
			if got, want := speech(messagesOf(format, prompt)), speech(chat.Messages); !slices.Equal(got, want) {
				t.Errorf("%s as %s: %d words became %d", chat.Name, format, len(want), len(got))
			}
		}
	}
	if whole < 750 {
		t.Errorf("only %d conversions are whole", whole)
	}
}

// emptied returns a message in one of the forms that an empty one has.
func emptied(m v1alpha1.Message, random *rand.Rand) v1alpha1.Message {
	o, name := jsontree.ParseObject([]byte(m.JSON)), "content"
	forms := []string{`""`, `" "`, `[]`, `null`, `[{"type":"text","text":""}]`}
	switch {
	case m.Format == v1alpha1.FormatGemini:
		name, forms = "parts", []string{`[]`, `[{"text":""}]`, `[{}]`}
	case strings.HasSuffix(o.Text("type"), "_output"):
		name, forms = "output", forms[:4]
	case o.Get("role") == nil:
		return m
	}
	m.JSON = o.With(name, forms[random.IntN(len(forms))]).Encode()
	return m
}

func damaged(messages []v1alpha1.Message, random *rand.Rand) []v1alpha1.Message {
	messages = slices.Clone(messages)
	for range 1 + random.IntN(2+len(messages)/3) {
		i := random.IntN(len(messages))
		j := min(i+1+random.IntN(3), len(messages)-1)
		switch random.IntN(4) {
		case 0:
			if len(messages) > 1 {
				messages = slices.Delete(messages, i, i+1)
			}
		case 1:
			messages[i], messages[j] = messages[j], messages[i]
		case 2:
			messages = slices.Insert(messages, j, messages[i])
		default:
			messages[i] = emptied(messages[i], random)
		}
	}
	return messages
}

func TestADamagedConversationKeepsEveryProvidersRules(t *testing.T) {
	t.Parallel()
	count, caught := 0, 0
	chats := inEveryFormat(t)
	for n, chat := range chats {
		random := rand.New(rand.NewPCG(13, uint64(n)))
		for round := range max(1, 60/(len(chat.Messages)+2)) {
			broken := corpus.Chat{Name: fmt.Sprint(chat.Name, ", round ", round), Format: chat.Format, Messages: damaged(chat.Messages, random)}
			if other := chats[(n+1)%len(chats)]; round%4 == 3 { // the agent has changed its provider on the way
				broken.Format, broken.Messages = "", damaged(slices.Concat(chat.Messages, other.Messages), random)
			}
			if !sampled(n+round, 3+len(broken.Messages)*len(broken.Messages)/8) {
				continue
			}
			var raw render.Prompt
			for _, m := range broken.Messages {
				raw.Messages = append(raw.Messages, json.RawMessage(m.JSON))
			}
			if broken.Format != "" {
				caught += min(len(requests.Faults(chat.Format, raw.Body(chat.Format))), 1)
			}
			count += checkWindows(t, broken, n+round, 2+len(chat.Messages)/2)
		}
	}
	if t.Logf("%d requests; the checker refuses %d of the histories as they are", count, caught); caught < 100 {
		t.Error("the checker finds too few faults to be reading the data")
	}
}

// erasuresAt returns a conversation after each kind of erasure at one index.
func erasuresAt(messages []v1alpha1.Message, index int) map[string][]v1alpha1.Message {
	with := func(m v1alpha1.Message) []v1alpha1.Message {
		return slices.Replace(slices.Clone(messages), index, index+1, m)
	}
	cut := slices.Concat(messages[:index], slices.Repeat([]v1alpha1.Message{retracted}, len(messages)-index))
	erased := map[string][]v1alpha1.Message{
		"redacted": with(transcript.Blank(messages[index])), "retracted": cut,
		"retracted and continued": append(slices.Clip(cut), v1alpha1.Message{Role: v1alpha1.RoleUser, Content: "Try again."}),
	}
	matcher, _ := transcript.NewMatcher("e")
	if m, _ := matcher.Without(messages[index]); m != nil {
		erased["without a letter"] = with(*m)
	}
	return erased
}

func TestNoErasureMakesAWindowOfARealConversationInvalid(t *testing.T) {
	t.Parallel()
	count := 0
	for n, chat := range inEveryFormat(t) {
		size := len(chat.Messages)
		for index := range size {
			if !sampled(n+index, 1+size*size/8) {
				continue
			}
			for how, messages := range erasuresAt(chat.Messages, index) {
				for _, last := range []int{size - index, size + 1} {
					erased := corpus.Chat{Name: fmt.Sprintf("%s, with message %d %s", chat.Name, index, how), Messages: messages}
					count += checkWindow(t, fmt.Sprint("last ", last), erased, v1alpha1.Select{Last: new(int32(last))}, nil)
				}
			}
		}
	}
	t.Log(count, "requests")
}
