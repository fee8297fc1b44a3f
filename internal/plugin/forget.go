package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

type forgotten struct {
	client.ForgetPlan
	// Removed is false after a dry run, and if nothing matched.
	Removed bool `json:"removed"`
}

type forgetCommand struct {
	*plugin
	selector    *string
	yes, dryRun bool
	timeout     time.Duration
}

func newForget(p *plugin) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget -l SELECTOR",
		Short: "Remove everything about a user",
		Long: `Remove the entities of a namespace that match a label selector, with their Pages and Records, and the
Views, commands and Custom Records that match it too or hold their text. It lists them, asks, and returns
once they are gone. Stop the user's agents first. After an interruption, run it again.`,
		Example: `  kubectl mnemo forget -l user=zoe --dry-run
  kubectl mnemo forget -l user=zoe --yes`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c := &forgetCommand{plugin: p, selector: selectorFlag(cmd, "The label `selector` of the user, such as user=zoe")}
	cobra.CheckErr(cmd.MarkFlagRequired("selector"))
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Only list what would be removed")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 5*time.Minute, "How long to wait until all of it is gone")
	return withResult(p, cmd, c.show, c.run)
}

func (c *forgetCommand) run(ctx context.Context, _ []string) (forgotten, error) {
	if _, err := c.connect(""); err != nil {
		return forgotten{}, err
	}
	plan, err := c.client.PlanForget(ctx, c.namespace, *c.selector)
	if err != nil || c.dryRun || len(plan.Objects) == 0 {
		return forgotten{ForgetPlan: plan}, err
	}
	if !c.yes {
		if err := c.confirm(ctx, plan); err != nil {
			return forgotten{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer c.progress("forgetting", -1).clear()
	return forgotten{plan, true}, c.client.Forget(ctx, plan)
}

// confirm asks on standard error, so that the output holds only the result.
func (c *forgetCommand) confirm(ctx context.Context, plan client.ForgetPlan) error {
	if err := show(c.ErrOut, func(s *screen) { showObjects(s, plan, "will be removed") }); err != nil {
		return err
	}
	fmt.Fprintf(c.ErrOut, "Remove %s from the namespace %s for good? [y/N] ",
		plural(len(plan.Objects), "object", "objects"), display.Line(plan.Namespace))
	in := c.stdin(ctx)
	defer in.Close()
	var answer string
	_, _ = fmt.Fscanln(in, &answer) // no answer is a no
	if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errors.New("nothing was removed; answer y, or pass --yes")
	}
	return nil
}

func (c *forgetCommand) show(s *screen, result forgotten) {
	switch {
	case len(result.Objects) == 0:
		c.note("Nothing in the namespace %s matches %s.", result.Namespace, *c.selector)
	case result.Removed:
		showObjects(s, result.ForgetPlan, "removed")
	default:
		showObjects(s, result.ForgetPlan, "would be removed")
	}
}

func showObjects(s *screen, plan client.ForgetPlan, fate string) {
	for _, object := range plan.Objects {
		s.line("%s/%s %s", strings.ToLower(object.Kind), object.Name, fate)
	}
}
