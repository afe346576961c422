#!/usr/bin/env bash
# Posts the file $REPLY on the issue $NUMBER of this repository. If $AUTHOR has posted a reply there
# before, that comment is updated. The reply goes from file to request, and is never a shell's word.
# If a repro.zip lies beside the reply, the comment links to $REPRO_URL, or else to this run's artifacts.
set -euo pipefail

mark='<!-- tfrepro triage -->'
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
if [[ ! $NUMBER =~ ^[0-9]+$ ]]; then
	echo "::error::the reply mode needs the number of an issue"
	exit 2
fi
if [[ $(head -n 1 -- "$REPLY") != "$mark" ]]; then
	echo "::error::the file to post is no reply of tfrepro triage"
	exit 2
fi
link=
if [[ -f $(dirname -- "$REPLY")/repro.zip ]]; then
	url=${REPRO_URL:-$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID#artifacts}
	# The address comes from the job that ran the report.
	if [[ ! $url =~ ^https?://[A-Za-z0-9._~:/?#=\&%+-]+$ ]]; then
		echo "::error::repro-url is not a web address"
		exit 2
	fi
	link=$'\n'"[repro.zip]($url) shows the bug without tfrepro. Sign in to GitHub to download it; it expires with the run's artifacts."$'\n'
fi
api() { curl --silent --show-error --fail-with-body --header @<(echo "Authorization: Bearer $GITHUB_TOKEN") "$@"; }

method=POST address=$issues/$NUMBER/comments
for ((page = 1; ; page++)); do
	comments=$(api "$issues/$NUMBER/comments?per_page=100&page=$page")
	# Anyone can start a comment with the mark, so the author counts too.
	own=$(jq --arg author "$AUTHOR" --arg mark "$mark" \
		'first(.[] | select(.user.login == $author and (.body | startswith($mark))) | .id)' <<<"$comments")
	if [[ -n $own ]]; then
		method=PATCH address=$issues/comments/$own
		break
	fi
	(($(jq length <<<"$comments") == 100)) || break
done
jq --null-input --rawfile body "$REPLY" --arg link "$link" '{body: ($body + $link)}' |
	api --request "$method" --header 'Content-Type: application/json' --data-binary @- "$address" | jq -r .html_url
