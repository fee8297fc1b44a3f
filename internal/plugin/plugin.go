package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// cacheBytes lets the Page cache hold the largest entity, so that a long read still has its Pages after a delete
// has removed them from the cluster. The cache takes memory only as Pages are read.
const cacheBytes = 512 << 20

// plugin is what every command has: the streams and the way to the cluster.
type plugin struct {
	genericiooptions.IOStreams
	version string
	flags   *genericclioptions.ConfigFlags
}

// config returns the chosen cluster and namespace.
func (p *plugin) config() (*rest.Config, string, error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	config.WarningHandler = p
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	return config, namespace, err
}

// HandleWarningHeader implements rest.WarningHandler.
func (p *plugin) HandleWarningHeader(_ int, _, message string) { p.note("Warning: %s", message) }

// note prints a line for people, beside the command's output.
func (p *plugin) note(format string, args ...any) {
	fmt.Fprintln(p.ErrOut, display.Line(fmt.Sprintf(format, args...)))
}

// connect returns a client, and the name in the chosen namespace.
func (p *plugin) connect(name string) (*client.Client, client.Ref, error) {
	config, namespace, err := p.config()
	if err != nil {
		return nil, client.Ref{}, err
	}
	c, err := client.New(config, client.WithCacheBytes(cacheBytes))
	return c, client.Ref{Namespace: namespace, Name: name}, err
}

var kinds = map[string]v1alpha1.EntityKind{
	"memories": v1alpha1.KindMemories, "transcript": v1alpha1.KindTranscript, "transcripts": v1alpha1.KindTranscript,
}

// parseEntity reads KIND/NAME. It also takes what `kubectl get -o name` prints.
func parseEntity(argument string) (v1alpha1.EntityKind, string, error) {
	word, name, _ := strings.Cut(argument, "/")
	kind, known := kinds[strings.TrimSuffix(strings.ToLower(word), "."+v1alpha1.GroupVersion.Group)]
	if !known || name == "" {
		return "", "", fmt.Errorf("%q is not KIND/NAME; write memories/NAME or transcript/NAME", argument)
	}
	return kind, name, nil
}

// connectTo is connect for an argument that names an entity of one kind, as NAME or KIND/NAME.
func (p *plugin) connectTo(kind v1alpha1.EntityKind, argument string) (*client.Client, client.Ref, error) {
	if !strings.Contains(argument, "/") {
		return p.connect(argument)
	}
	given, name, err := parseEntity(argument)
	if err != nil || given != kind {
		return nil, client.Ref{}, fmt.Errorf("this command is for a %s, and %q does not name one", kind, argument)
	}
	return p.connect(name)
}

func (p *plugin) memories(ctx context.Context, argument string, create bool) (*edit.Memories, error) {
	c, ref, err := p.connectTo(v1alpha1.KindMemories, argument)
	if err != nil {
		return nil, err
	}
	return edit.OpenMemories(ctx, c, ref, create)
}

func (p *plugin) transcript(ctx context.Context, argument string, create bool) (*client.Transcript, error) {
	c, ref, err := p.connectTo(v1alpha1.KindTranscript, argument)
	if err != nil {
		return nil, err
	}
	return edit.OpenTranscript(ctx, c, ref, create)
}

// entity is what the handles of both kinds can do.
type entity interface {
	Ref() client.Ref
	Export(context.Context, io.Writer) (client.Inventory, error)
	Verify(context.Context) (client.Inventory, error)
	History(context.Context) ([]v1alpha1.Record, error)
}

// entity opens KIND/NAME.
func (p *plugin) entity(ctx context.Context, argument string) (entity, error) {
	switch kind, name, err := parseEntity(argument); {
	case err != nil:
		return nil, err
	case kind == v1alpha1.KindMemories:
		return p.memories(ctx, name, false)
	default:
		return p.transcript(ctx, name, false)
	}
}

func suggestCreate(err error, passed bool) error {
	if !passed && errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("%w; pass --create to make it", err)
	}
	return err
}

// open opens a file, or standard input for "-". The size is -1 if it is not known.
func (p *plugin) open(ctx context.Context, path string) (file io.ReadCloser, size int64, err error) {
	if path == "-" {
		return p.stdin(ctx), -1, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return f, info.Size(), nil
	}
	return f, -1, nil
}

// stdin reads standard input through a pipe, so that an interrupt ends a read that is waiting for the keyboard.
func (p *plugin) stdin(ctx context.Context) io.ReadCloser {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, p.In)
		w.CloseWithError(err)
	}()
	return r
}

// text returns an argument, or for "-" all of standard input, its final newline included.
func (p *plugin) text(ctx context.Context, argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	in := p.stdin(ctx)
	defer in.Close()
	// The limit is well above what a write may hold, so that the write's own refusal can give the text's size.
	text, err := importer.ReadText(in, 32*journal.MaxRequestBytes)
	if err != nil {
		return "", fmt.Errorf("standard input: %w", err)
	}
	return string(text), nil
}
