package embedder

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mnemo-operator/mnemo/internal/memorycore/vector"
	"github.com/mnemo-operator/mnemo/internal/testing/embedmock"
)

func embedderAt(url string, changes ...func(*Options)) *Embedder {
	o := DefaultOptions()
	o.URL, o.Model = url, "m"
	for _, change := range changes {
		change(&o)
	}
	return New(o, func(string, time.Duration, bool) {})
}

func start(t *testing.T, b embedmock.Behaviour, changes ...func(*Options)) (*Embedder, *embedmock.Server) {
	t.Parallel()
	mock := embedmock.Start()
	t.Cleanup(mock.Close)
	mock.Behave(b)
	return embedderAt(mock.URL, changes...), mock
}

func numbered(count int) (texts [][]string) {
	for i := range count {
		texts = append(texts, []string{fmt.Sprint("w", i)})
	}
	return texts
}

func isVectorOf(text string, v vector.Vector) bool {
	var numbers []float64
	for _, n := range embedmock.Embed("m", text, v.Dimensions()) {
		numbers = append(numbers, float64(n))
	}
	want, _ := vector.Quantize(numbers)
	return v.Cosine(want) > 0.9999
}

func TestTheTextAtFaultIsFoundWhateverTheStatus(t *testing.T) {
	for _, status := range []int{400, 413, 422, 500, 502} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			e, mock := start(t, embedmock.Behaviour{Reversed: true, Status: func(inputs []string) int {
				if slices.Contains(inputs, "w40") {
					return status
				}
				return 0
			}})
			texts := numbered(70)
			outcomes, err := e.Texts(t.Context(), texts)
			if err != nil || len(mock.Calls()) > 20 {
				t.Fatalf("got %v after %d calls", err, len(mock.Calls()))
			}
			for i, o := range outcomes {
				if (o.Refusal != nil) != (i == 40) || i != 40 && !isVectorOf(texts[i][0], o.Parts[0]) {
					t.Errorf("text %d: got %d parts, %v", i, len(o.Parts), o.Refusal)
				}
			}
		})
	}
}

func TestAPartThatIsTooLongIsCutUpAndNoneOfItIsLost(t *testing.T) {
	e, mock := start(t, embedmock.Behaviour{Status: func(inputs []string) int {
		if slices.ContainsFunc(inputs, func(input string) bool { return len(input) > 200 }) {
			return http.StatusBadRequest
		}
		return 0
	}})
	text := strings.Join(slices.Concat(numbered(900)...), " ")
	outcomes, err := e.Texts(t.Context(), [][]string{vector.Parts(text)})
	var answered []string
	for _, call := range mock.Calls() {
		if call.Answered && call.Inputs[0] != canary {
			answered = append(answered, call.Inputs...)
		}
	}
	if err != nil || strings.Join(answered, " ") != text || len(outcomes[0].Parts) != len(answered) {
		t.Errorf("got %v and %d parts for %d inputs", err, len(outcomes[0].Parts), len(answered))
	}
}

func TestAServerThatIsDownBlamesNoTextAndGetsARest(t *testing.T) {
	e, mock := start(t, embedmock.Behaviour{Status: func([]string) int { return http.StatusInternalServerError }})
	for range 10 {
		outcomes, err := e.Texts(t.Context(), [][]string{{"secret"}})
		if AsCallError(err) == nil || strings.Contains(AsCallError(err).Detail, "secret") || len(outcomes) > 0 && outcomes[0].Refusal != nil {
			t.Fatalf("got %v, %#v", outcomes, err)
		}
	}
	if calls := len(mock.Calls()); calls != 2*failuresToRest {
		t.Errorf("it got %d calls", calls)
	}
}

func TestWhatWasDoneBeforeALongRetryAfterIsKept(t *testing.T) {
	var calls atomic.Int64
	e, _ := start(t, embedmock.Behaviour{RetryAfter: "120", Status: func([]string) int {
		if calls.Add(1) > 1 {
			return http.StatusTooManyRequests
		}
		return 0
	}})
	outcomes, err := e.Texts(t.Context(), append(numbered(31), []string{"cut", "short"}))
	if AsCallError(err) == nil || AsCallError(err).Pause != 2*time.Minute || calls.Load() != 2 {
		t.Fatalf("got %#v after %d calls", err, calls.Load())
	}
	if outcomes[30].Parts == nil || outcomes[31].Parts != nil || outcomes[31].Refusal != nil {
		t.Errorf("got %v", outcomes[30:])
	}
}

func TestVectorsOfTwoLengthsAreNeverReturnedTogether(t *testing.T) {
	e, mock := start(t, embedmock.Behaviour{})
	mock.Behave(embedmock.Behaviour{Status: func([]string) int {
		mock.Behave(embedmock.Behaviour{Dimensions: 8})
		return 0
	}})
	outcomes, err := e.Texts(t.Context(), append(numbered(31), []string{"on", "both"}, []string{"after"}))
	if err != nil || outcomes[0].Parts != nil || outcomes[31].Parts != nil || outcomes[32].Parts[0].Dimensions() != 8 {
		t.Errorf("got %v, %v", outcomes[30:], err)
	}
}

func TestAnAnswerThatCouldMisplaceAVectorIsRefused(t *testing.T) {
	for _, data := range []string{
		`{"index":0,"embedding":[1]}`,
		`{"embedding":[1]},{"embedding":[2]}`,
		`{"index":1,"embedding":[1]},{"index":2,"embedding":[2]}`,
		`{"index":-1,"embedding":[1]},{"index":0,"embedding":[2]}`,
		`{"index":0,"embedding":[1]},{"index":1,"embedding":[1,2]}`,
		`{"index":0,"embedding":[1]},{"index":1,"embedding":[0]}`,
		`{"index":0,"embedding":[1]},{"index":1,"embedding":[null]}`,
		`{"index":0,"embedding":[1]},{"index":1,"embedding":"AACAPw=="}`,
	} {
		if vectors, ok := parseAnswer([]byte(`{"data":[`+data+`]}`), 2); ok {
			t.Errorf("%s gave %v", data, vectors)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	_, elsewhere := start(t, embedmock.Behaviour{})
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/embeddings", http.StatusTemporaryRedirect))
	defer redirecting.Close()
	if _, err := embedderAt(redirecting.URL).Query(t.Context(), "a", "secret"); AsCallError(err) == nil || len(elsewhere.Calls()) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestAQueryIsRememberedForItsNamespaceAlone(t *testing.T) {
	e, mock := start(t, embedmock.Behaviour{}, func(o *Options) { o.QueryPrefix = "query: " })
	for _, namespace := range []string{"a", "a", "b"} {
		if meaning, err := e.Query(t.Context(), namespace, "tea"); err != nil || !isVectorOf("query: tea", meaning.Vector) {
			t.Fatalf("got %v", err)
		}
	}
	if calls := len(mock.Calls()); calls != 2 {
		t.Errorf("it got %d calls", calls)
	}
}

func TestQueriesStopWaitingForASlowServerButNotBecauseOfRefusals(t *testing.T) {
	e, mock := start(t, embedmock.Behaviour{Status: func([]string) int { return http.StatusBadRequest }},
		func(o *Options) { o.QueryTimeout = 300 * time.Millisecond })
	ask := func(want string) {
		for range 5 {
			if _, err := e.Query(t.Context(), "a", "tea"); !strings.Contains(fmt.Sprint(err), want) {
				t.Fatalf("got %v", err)
			}
		}
	}
	ask("400")
	mock.Behave(embedmock.Behaviour{Delay: time.Minute})
	ask("did not answer within 300ms")
	if calls := len(mock.Calls()); calls != 5+failuresToRest {
		t.Errorf("it got %d calls", calls)
	}
}

func TestTheKeyIsReadForEachCallHoweverItWasSaved(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	e, mock := start(t, embedmock.Behaviour{}, func(o *Options) { o.KeyFile = file })
	for i, saved := range []string{"k0", "k1\n", "\ufeffk2\r\n", "\xff\xfek\x003\x00\n\x00"} {
		if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := e.Query(t.Context(), "a", fmt.Sprint(i)); err != nil || mock.Calls()[i].Authorization != fmt.Sprint("Bearer k", i) {
			t.Errorf("%q: got %v, %v", saved, err, mock.Calls())
		}
	}
}

func TestUnusableOptionsAreNamedByTheirFlag(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, change := range map[string]func(*Options){
		"need an --embedder-url":    func(o *Options) { o.URL = "" },
		"must be a URL":             func(o *Options) { o.URL = "localhost:11434/v1" },
		"no credentials":            func(o *Options) { o.URL = "http://a:b@localhost/v1" },
		"leave out /embeddings":     func(o *Options) { o.URL += "/embeddings" },
		"needs an --embedder-model": func(o *Options) { o.Model = "" },
		"--embedder-min-similarity": func(o *Options) { o.MinSimilarity = 20 },
		"--embedder-query-timeout":  func(o *Options) { o.QueryTimeout = 0 },
		"no such file":              func(o *Options) { o.KeyFile = empty + "-missing" },
		"must hold the key":         func(o *Options) { o.KeyFile = empty },
	} {
		o := embedderAt("http://localhost/v1").options
		if change(&o); !strings.Contains(fmt.Sprint(o.Validate()), want) {
			t.Errorf("got %v, want %s", o.Validate(), want)
		}
	}
}
