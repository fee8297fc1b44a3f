package plugin

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
)

type imported struct {
	Kind     v1alpha1.EntityKind    `json:"kind"`
	Format   source.Format          `json:"format"`
	DryRun   bool                   `json:"dryRun"`
	Entities []*importer.EntityPlan `json:"entities"`
	source.Report
}

type importCommand struct {
	*plugin
	format, duplicates choice
	dryRun             bool
	options            source.Options
}

func newImport(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import KIND/NAME FILE",
		Short: "Import memories or conversations from a file",
		Long: `Import a file, or standard input for -, and create the entity if need be.

For memories/NAME: JSON, JSON Lines or YAML of {content, metadata, key} or of strings, Markdown
notes, CSV, the output of mem0's get_all, or the memory.jsonl of the reference MCP memory server.

For transcript/NAME: messages or requests of OpenAI Chat, OpenAI Responses, Anthropic or Gemini,
the conversations.json of ChatGPT or Claude.ai, a log of Claude Code or Codex, or LangChain's
messages. Several conversations become NAME-0, NAME-1 and so on.

A file of any other shape is refused. The result says what the file was taken for, and standard
error what was left out of it.

The whole file is checked before anything is written. Run again, an import adds only what is
missing: the rest after an interruption, or the new end of a file that has grown.`,
		Example: `  kubectl mnemo import memories/notes notes.yaml --dry-run
  kubectl mnemo import memories/facts facts.csv --content-column Fact
  kubectl mnemo import transcript/chatgpt conversations.json --skip-invalid`,
		Args:              arguments(2, 2),
		ValidArgsFunction: p.completeEntity,
	}
	c := &importCommand{plugin: p, duplicates: choice{value: string(importer.DuplicatesAuto)}}
	c.format.register(cmd, "format", "", "The file's format, if its shape does not tell",
		namesOf(slices.Concat(source.Formats(v1alpha1.KindMemories), source.Formats(v1alpha1.KindTranscript)))...)
	c.duplicates.register(cmd, "duplicates", "",
		"What to do with keyless entries that are already there; auto adds a few, and stops if most are",
		string(importer.DuplicatesAuto), string(importer.DuplicatesAdd), string(importer.DuplicatesSkip))
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Check the file and say what would change, but write nothing")
	cmd.Flags().BoolVar(&c.options.SkipInvalid, "skip-invalid", false,
		"Skip and list bad entries, and import the others")
	cmd.Flags().StringVar(&c.options.ContentColumn, "content-column", "",
		"The `name` of the CSV column that has the text, if it is not content")
	p.creationFlags(cmd)
	return withResult(p, cmd, showImported, c.run)
}

func showImported(s *screen, result imported) {
	s.table("NAME FORMAT ADDED UPDATED SKIPPED", len(result.Entities), func(i int) []string {
		t := result.Entities[i]
		name := strings.ToLower(string(result.Kind)) + "/" + t.Name
		return []string{name, string(result.Format), fmt.Sprint(t.Added), fmt.Sprint(t.Updated), fmt.Sprint(t.Skipped)}
	})
	if result.DryRun {
		s.line("Dry run: nothing was written.")
	}
}

func namesOf(formats []source.Format) (names []string) {
	for _, format := range formats {
		names = append(names, string(format))
	}
	return names
}

func (c *importCommand) run(ctx context.Context, args []string) (imported, error) {
	if c.ownsProcess {
		// The heap is mostly the file and its entries, which are cheap to scan. By default it would double.
		debug.SetGCPercent(30)
	}
	plan, err := c.plan(ctx, args[0], args[1])
	if err != nil {
		return imported{}, err
	}
	file := plan.File
	c.report(file)
	for _, target := range plan.Targets {
		if target.Existing != nil {
			c.warnIfUnlabelled(file.Kind, target.Existing)
		}
	}
	result := imported{file.Kind, file.Format, c.dryRun, plan.Targets, file.Report}
	if c.dryRun {
		return result, nil
	}
	bar := c.progress("importing", int64(max(plan.Entries(), 1)), progressbar.OptionShowCount())
	defer bar.clear()
	return result, plan.Run(ctx, bar.add)
}

// report says what of a file is not imported, or not as the user may expect. The result has its format.
func (c *importCommand) report(file *source.File) {
	if len(file.LeftOut) > 0 {
		c.note("Left out: %s.", file.DescribeLeftOut())
	}
	for _, fault := range file.Invalid {
		c.note("Skipped: %s.", fault)
	}
	for _, warning := range file.Warnings {
		c.note("Warning: %s", warning)
	}
}

// plan reads the file and compares it with the cluster.
func (c *importCommand) plan(ctx context.Context, entity, path string) (*importer.Plan, error) {
	kind, name, err := parseEntity(entity)
	if err != nil {
		return nil, err
	}
	in, size, err := c.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if path == "-" {
		path = "standard input"
	}
	if size >= 0 { // A spinner would draw over what is being typed.
		defer c.progress("checking", -1).clear()
	}
	c.options.Format, c.options.Name = source.Format(c.format.value), path
	// A fault of the file is reported even without a cluster, so a failure here waits until the file has been read.
	ref, unconnected := c.connect(name)
	if unconnected == nil {
		storage, _ := c.client.Storage(ctx, kind, ref)
		c.options.InBucket = storage == v1alpha1.StorageBucket
	}
	file, err := source.Parse(in, kind, c.options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if unconnected != nil {
		return nil, unconnected
	}
	plan, err := importer.NewPlan(ctx, c.client, ref, file, importer.Duplicates(c.duplicates.value))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}
