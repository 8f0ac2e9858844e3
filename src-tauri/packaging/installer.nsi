; A per-user installer. The packaging script defines VERSION, FILES, ICON, OUTPUT and REMOVALS.
; The data folder is elsewhere, and neither installing nor uninstalling touches it.

!ifdef NSIS_WIN32_MAKENSIS
  Unicode true
!else
  Target amd64-unicode
!endif
!include MUI2.nsh
!include LogicLib.nsh

Name Plimsoll
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Plimsoll"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma

!define CLASSES "Software\Classes"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Plimsoll"
!define WEBVIEW2 "Microsoft\EdgeUpdate\Clients\{F3017226-FE2A-4295-8BDF-00C3A9A7E4C5}"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\plimsoll-desktop.exe"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing.
!macro WaitUntilClosed program
  ${DoWhile} ${FileExists} "$INSTDIR\${program}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${program}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${ExitDo}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Plimsoll is running. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
      Abort
    ${EndIf}
  ${Loop}
!macroend

Section
  !insertmacro WaitUntilClosed plimsoll-desktop.exe
  !insertmacro WaitUntilClosed plimsoll-engine.exe
  ; The engine would load a module that another version left behind.
  Delete "$INSTDIR\*ggml-*.dll"
  SetOutPath "$INSTDIR"
  File /r "${FILES}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Plimsoll.lnk" "$INSTDIR\plimsoll-desktop.exe"

  ; Offered under "Open with", without taking the type from another app.
  WriteRegStr HKCU "${CLASSES}\Plimsoll.Model" "" "GGUF model"
  WriteRegStr HKCU "${CLASSES}\Plimsoll.Model\DefaultIcon" "" "$INSTDIR\plimsoll-desktop.exe,0"
  WriteRegStr HKCU "${CLASSES}\Plimsoll.Model\shell\open\command" "" '"$INSTDIR\plimsoll-desktop.exe" "%1"'
  WriteRegStr HKCU "${CLASSES}\.gguf\OpenWithProgids" "Plimsoll.Model" ""

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName Plimsoll
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\plimsoll-desktop.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1

  SetRegView 64
  ReadRegStr $0 HKLM "SOFTWARE\WOW6432Node\${WEBVIEW2}" pv
  ReadRegStr $1 HKCU "Software\${WEBVIEW2}" pv
  ${If} "$0$1" == ""
  ${OrIf} "$0$1" == "0.0.0.0"
    ${If} ${Cmd} `MessageBox MB_YESNO|MB_ICONINFORMATION "Plimsoll's window needs Microsoft's WebView2 Runtime, which this computer lacks. Open its download page?" /SD IDNO IDYES`
      ExecShell open "https://developer.microsoft.com/microsoft-edge/webview2/"
    ${EndIf}
  ${EndIf}
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed plimsoll-desktop.exe
  !insertmacro WaitUntilClosed plimsoll-engine.exe
  ; Only what was installed, in case the user keeps a model here.
  !include "${REMOVALS}"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Plimsoll.lnk"
  DeleteRegKey HKCU "${CLASSES}\Plimsoll.Model"
  DeleteRegValue HKCU "${CLASSES}\.gguf\OpenWithProgids" "Plimsoll.Model"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
