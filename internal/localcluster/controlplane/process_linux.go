package controlplane

import (
	"os/exec"
	"syscall"
)

// startUntilExit starts cmd so that the kernel kills it when this program ends, however it ends.
func startUntilExit(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return func() {}, cmd.Start()
}
