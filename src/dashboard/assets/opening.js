// A browser cannot send the sign-in's token when it follows a link, so this asks for the same address with the token.
//
// It holds up the parser and hands it the answer. The page then loads like any other: nothing flashes, and anchors,
// focus and the scroll position work.
{
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("Authorization", `Bearer ${localStorage.getItem("token")}`);
  request.send();
  if (new URL(request.responseURL).pathname !== location.pathname) location.replace(request.responseURL);
  else if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) document.write(request.responseText);
  else location.replace("/");
}
