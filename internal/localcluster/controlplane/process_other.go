//go:build !linux

package controlplane

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// startUntilExit starts cmd beside a shell that kills it when this program ends,
// however it ends. Only Linux can ask that of the kernel; here the shell waits
// for the end of a pipe that only this program holds open.
func startUntilExit(cmd *exec.Cmd) (release func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read _; kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait() // Reports the kill.
	}, nil
}
